# rein call -c rein.yaml -p math hypot '{"x": 3, "y": 4}'
plugins:
  math:
    load: ffi
    effects: none
    settings:
      tools:
        hypot:
          description: The length of a right triangle's longest side.
          library: libm.so.6
          parameters: [{name: x, type: double}, {name: y, type: double}]
          result: double
        checksum:
          description: The CRC-32 of a text.
          library: libz.so.1
          symbol: crc32
          parameters:
            - {type: ulong, value: 0}
            - {name: text, type: string}
            - {type: uint, length_of: text}
          result: ulong
