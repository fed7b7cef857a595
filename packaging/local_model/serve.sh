# shellcheck shell=bash
# The embedded default model: llama.cpp's server on loopback. Source it after setup.sh.

CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/rein
MODEL_FILE=Qwen3-4B-Q4_K_M.gguf
MODEL_URL=${HF_ENDPOINT:-https://huggingface.co}/Qwen/Qwen3-4B-GGUF/resolve/main/$MODEL_FILE

# Put llama-server on PATH, from conda-forge if need be.
find_server() {
    PATH=$PATH:$CACHE/llama.cpp/bin
    command -v llama-server >/dev/null && return
    local client
    client=$(command -v micromamba || command -v mamba || command -v conda) || return
    echo "Installing llama.cpp from conda-forge into $CACHE/llama.cpp" >&2
    "$client" create -q -y -p "$CACHE/llama.cpp" --override-channels -c conda-forge \
        'llama.cpp=*=cpu*' >&2 </dev/null
}

download_model() {
    install_packages curl && curl -fsIL -o /dev/null "$MODEL_URL" || return
    echo "Fetching $MODEL_FILE (2.5 GB) into $CACHE/models" >&2
    curl -fL --progress-bar -C - -o "$CACHE/models/download" "$MODEL_URL" &&
        mv "$CACHE/models/download" "$CACHE/models/$MODEL_FILE" &&
        echo "$CACHE/models/$MODEL_FILE"
}

convert_model() {
    echo "The hub does not give $MODEL_FILE. Fetching SmolLM3-3B (6.2 GB) to convert (1.8 GB)." >&2
    install_packages python3-venv && /usr/bin/python3 -m venv "$CACHE/converter" &&
        "$CACHE/converter/bin/pip" install -q gguf huggingface_hub >&2 &&
        "$CACHE/converter/bin/python" "$SOURCE/packaging/local_model/prepare.py" "$CACHE/models"
}

# Print the path of a model's file, fetching it the first time.
find_model() {
    local file
    for file in "${REIN_GGUF:-}" "$CACHE/models/$MODEL_FILE" "$CACHE"/models/SmolLM3*Q4_0.gguf; do
        [ -f "$file" ] && echo "$file" && return
    done
    mkdir -p "$CACHE/models" && { download_model || convert_model; }
}

stop_server() {
    kill "$server" 2>/dev/null && wait "$server"
    rm -rf "$server_folder"
}

# Serve the file until this shell exits, and write $server_folder/rein.yaml for it.
start_server() {
    local port=$((20000 + RANDOM % 12000)) name
    name=$(basename "$1" .gguf)
    server_folder=$(mktemp -d)
    export REIN_LOCAL_KEY=$SRANDOM$SRANDOM$SRANDOM
    cat >"$server_folder/rein.yaml" <<EOF
model: "local/$name"
providers:
  local:
    dialect: llamacpp
    base_url: http://127.0.0.1:$port/v1
    api_key_env: REIN_LOCAL_KEY
    context_window: 16384
    timeout_seconds: 1800
EOF
    echo "Starting $name on 127.0.0.1:$port" >&2
    # In a session of its own, so that Ctrl-C stops a turn and not the model.
    LLAMA_API_KEY=$REIN_LOCAL_KEY setsid setpriv --pdeathsig TERM llama-server --model "$1" --jinja \
        --host 127.0.0.1 --port "$port" --ctx-size 16384 --parallel 1 --reasoning-budget 0 \
        >"$server_folder/log" 2>&1 </dev/null &
    server=$!
    trap 'stop_server || true' EXIT
    export no_proxy=127.0.0.1${no_proxy:+,$no_proxy}
    until curl -fs -o /dev/null "http://127.0.0.1:$port/health"; do
        kill -0 "$server" 2>/dev/null || { tail "$server_folder/log" >&2 && return 1; }
        sleep 0.3
    done
}
