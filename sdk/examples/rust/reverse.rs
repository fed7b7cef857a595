//! A plugin with no header and no crates, from docs/plugin-abi.md alone.
//!
//!     rustc --edition 2021 --crate-type cdylib -C panic=abort -O reverse.rs -o reverse.so

use std::ffi::CStr;
use std::mem::size_of;
use std::os::raw::{c_char, c_void};

const ABI: u32 = 1;
const STDOUT: i32 = 1;

/// The start of `rein_call`. Later members may be left out.
#[repr(C)]
struct Call {
    size: u32,
    cancel_fd: i32,
    entry: *const c_char,
    tool: *const c_char,
    arguments: *const c_char,
    state: *mut c_void,
    write: extern "C" fn(*mut Call, i32, *const u8, usize),
}

#[repr(C)]
struct Export {
    name: *const u8,
    function: unsafe extern "C" fn(*mut Call, *const c_char) -> i32,
}

#[repr(C)]
pub struct Plugin {
    abi: u32,
    size: u32,
    begin: *const Export,
    end: *const Export,
}

unsafe impl Sync for Export {}
unsafe impl Sync for Plugin {}

#[repr(C, align(4))]
struct Note<const N: usize> {
    owner_size: u32,
    text_size: u32,
    abi: u32,
    owner: [u8; 8],
    text: [u8; N],
}

macro_rules! note {
    ($name:ident, $json:literal) => {
        #[used]
        #[link_section = ".note.rein"]
        static $name: Note<{ $json.len() }> = Note {
            owner_size: 5,
            text_size: $json.len() as u32,
            abi: ABI,
            owner: *b"rein\0\0\0\0",
            text: *$json,
        };
    };
}

note!(PLUGIN_NOTE, br#"{"plugin": "reverse", "version": "1.0"}"#);
note!(
    TOOL_NOTE,
    br#"{"tool": "reverse", "effects": "none", "description": "Reverse a text.",
         "params": [{"name": "text", "type": "string", "description": "Any text."}]}"#
);

unsafe extern "C" fn reverse(call: *mut Call, text: *const c_char) -> i32 {
    let reversed: String = CStr::from_ptr(text).to_string_lossy().chars().rev().collect();
    ((*call).write)(call, STDOUT, reversed.as_ptr(), reversed.len());
    0
}

static EXPORTS: [Export; 1] = [Export { name: b"reverse\0".as_ptr(), function: reverse }];

#[no_mangle]
#[allow(non_upper_case_globals)]
pub static rein_plugin: Plugin = Plugin {
    abi: ABI,
    size: size_of::<Plugin>() as u32,
    begin: EXPORTS.as_ptr(),
    end: EXPORTS.as_ptr().wrapping_add(EXPORTS.len()),
};
