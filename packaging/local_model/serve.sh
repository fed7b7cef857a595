# shellcheck shell=bash
# Serving the embedded model on a socket that only its user can open. Source it after fetch.sh.

WINDOW=16384

stop_server() {
    kill -KILL -- "-$server" 2>/dev/null && wait "$server" 2>/dev/null
    chmod -R u+w "$server_folder" && rm -rf "$server_folder"
}

# In a session of its own, so that Ctrl-C stops a turn and not the model.
launch() {
    setsid setpriv --pdeathsig TERM "$@" >"$server_folder/log" 2>&1 </dev/null &
    server=$!
}

ask_server() {
    curl -sS --fail-with-body --noproxy '*' --unix-socket "$server_folder/model.sock" \
        "http://localhost$1" "${@:2}"
}

await_server() {
    until ask_server "$1" >/dev/null 2>&1; do
        kill -0 "$server" 2>/dev/null || { tail "$server_folder/log" >&2 && return 1; }
        sleep 0.1
    done
}

serve_with_llamacpp() {
    launch llama-server --model "$1" --jinja --host "$server_folder/model.sock" \
        --ctx-size $WINDOW --parallel 1 --reasoning-budget 0
    await_server /health
}

# Print Ollama's prompt template for that file as JSON: the user's, ours, or "" for Ollama's choice.
template_of() {
    local file=/dev/null
    case ${1##*/} in Qwen3-* | SmolLM3-*) file=$LOCAL_MODEL/template.gotmpl ;; esac
    [ ! -f "${1%.gguf}.gotmpl" ] || file=${1%.gguf}.gotmpl
    /usr/bin/python3 -c 'import json, sys; print(json.dumps(open(0, encoding="utf-8-sig").read()))' <"$file"
}

# The file is linked in, not copied. Ollama knows a layer by a digest, which it does not check.
# Its usual penalty on repeats keeps a model from copying text exactly, as an edit must.
load_into_ollama() {
    local digest template answer
    digest=$(printf '%064d' 0)
    template=$(template_of "$1") || return
    ln -s "$(realpath "$1")" "$3/blobs/sha256-$digest"
    answer=$(ask_server /api/create -d "{\"model\": \"$2\", \"stream\": false,
        \"parameters\": {\"repeat_penalty\": 1},
        \"files\": {\"model.gguf\": \"sha256:$digest\"}, \"template\": $template}") ||
        { echo "Ollama cannot load $1: $answer" >&2 && return 1; }
    # With none it would send the model the bare prompt, and drop the system prompt and the tools.
    if [[ $(ask_server /api/show -d "{\"model\": \"$2\"}") == *'"template":"{{ .Prompt }}"'* ]]; then
        echo "Ollama does not know the prompt format of $1. Put its Ollama template in" \
            "${1%.gguf}.gotmpl, or put llama-server on PATH." >&2
        return 1
    fi
}

# Ollama takes no key and listens only on ports, so it gets a network of its own. Where the kernel
# gives none, as in a container, its store is made read-only, which stops a swap unless it is root.
serve_with_ollama() {
    local address=127.0.0.1:$((20000 + RANDOM % 12000)) store=$server_folder/store
    local private=(bwrap --unshare-net --dev-bind / /)
    "${private[@]}" true 2>/dev/null || private=()
    # shellcheck disable=SC2016 # for the inner shell
    launch env -i PATH="$CACHE/ollama/bin:$PATH" HOME="$server_folder" OLLAMA_HOST="$address" \
        OLLAMA_MODELS="$store" OLLAMA_CONTEXT_LENGTH=$WINDOW OLLAMA_KEEP_ALIVE=-1 \
        OLLAMA_NO_CLOUD=1 OLLAMA_LOAD_TIMEOUT=30m bash -c 'trap "kill 0" EXIT; "$@" & wait' - \
        "${private[@]}" bash -c 'socat "UNIX-LISTEN:$HOME/model.sock,fork" "TCP:$OLLAMA_HOST" &
            exec ollama serve'
    await_server /api/version || return

    load_into_ollama "$1" "$2" "$store" || return
    chmod -R a-w "$store"
}

# start_server DIALECT FILE: serve it until this shell exits, and write $server_folder/rein.yaml.
start_server() {
    local name
    name=$(basename "$2" .gguf)
    name=${name//[^[:alnum:]._-]/_}
    server_folder=$(mktemp -d)
    trap 'stop_server || true' EXIT
    cat >"$server_folder/rein.yaml" <<EOF
model: local/$name
providers:
  local:
    dialect: $1
    socket: $server_folder/model.sock
    base_url: http://localhost/v1
    context_window: $WINDOW
    timeout_seconds: 1800
    max_output_tokens: 2048
    temperature: 0
    guided: true
EOF
    echo "Starting $name" >&2
    "serve_with_$1" "$2" "$name"
}
