# shellcheck shell=bash
# Getting the embedded model and its server, once. Source it after setup.sh.

CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/rein
HUB=${HF_ENDPOINT:-https://huggingface.co}
LOCAL_MODEL=$SOURCE/packaging/local_model
BEST_MODEL=$CACHE/models/Qwen3-4B-Q4_K_M.gguf
SPARE_MODEL=$CACHE/models/SmolLM3-3B-Q8_0.gguf

# run_python PACKAGE SCRIPT [ARGUMENT...]: run a script of this folder that needs that PyPI package.
run_python() {
    /usr/bin/python3 -m venv "$CACHE/python" &&
        "$CACHE/python/bin/pip" install -q "$1" >&2 &&
        "$CACHE/python/bin/python" "$LOCAL_MODEL/$2" "${@:3}" >&2
}

fetch_server() {
    [ -e "$CACHE/ollama/ready" ] && return
    echo "Installing Ollama from conda-forge into $CACHE/ollama" >&2
    run_python 'py-rattler==0.30.*' install_ollama.py "$CACHE/ollama" && touch "$CACHE/ollama/ready"
}

# download REPOSITORY FILE: fetch the hub's file of that name, going on from where it last stopped.
download() {
    [ -f "$2" ] && return
    local url=$HUB/$1/resolve/main/${2##*/} version
    version=$(curl -fsIL -o /dev/null -w '%header{etag}' "$url") || return
    # Named by its version, so that pieces of two are never joined.
    local part=$2.${version//[^[:alnum:]]/}.part
    echo "Fetching ${2##*/} from $1" >&2
    curl -fL --progress-bar --create-dirs --continue-at - --speed-time 120 -o "$part" "$url" &&
        mv "$part" "$2" && rm -f "$2".*.part
}

convert_spare_model() {
    local folder=$CACHE/models/SmolLM3-3B name
    echo "The hub does not give ${BEST_MODEL##*/}, so SmolLM3-3B takes its place:" \
        "6.2 GB to fetch, 3.3 GB to keep." >&2
    for name in config.json tokenizer.json model-0000{1,2}-of-00002.safetensors; do
        download HuggingFaceTB/SmolLM3-3B "$folder/$name" || return
    done
    run_python 'gguf==0.19.*' convert.py "$folder" "$folder/converted" &&
        mv "$folder/converted" "$SPARE_MODEL" && rm -r "$folder"
}

# Print the path of a model's file, fetching it the first time.
fetch_model() {
    local file
    for file in "$BEST_MODEL" "$SPARE_MODEL"; do
        [ -f "$file" ] && echo "$file" && return
    done
    download Qwen/Qwen3-4B-GGUF "$BEST_MODEL" && echo "$BEST_MODEL" && return
    # A download that broke off is for the next run to finish.
    ! compgen -G "$BEST_MODEL.*.part" >/dev/null && convert_spare_model && echo "$SPARE_MODEL"
}

# alone COMMAND...: run it while no other ./start fills the cache.
alone() {
    mkdir -p "$CACHE" && { flock 9 && "$@"; } 9>"$CACHE/lock"
}
