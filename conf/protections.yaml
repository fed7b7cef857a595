# yaml-language-server: $schema=policy.schema.json
# Loaded beside every policy, unless yours or the admin's says `protections: false`.

deny:
  - read: ["**/.env", "**/.env.*"]
    # A folder named .env is a Python environment.
    except: ["**/.env*.example", "**/.env*.sample", "**/.env*.template", "**/.env*.dist", "**/.env/*"]
    why: This file usually holds secrets.
  - read: ["**/.ssh", "**/.gnupg", "**/.aws", "**/.kube/config", "**/.docker/config.json",
           "**/.netrc", "**/.pgpass", "**/.pypirc", "**/.git-credentials",
           "**/id_rsa", "**/id_dsa", "**/id_ecdsa", "**/id_ed25519"]
    why: This file usually holds secrets.
  - write: ["**/.rein"]
    why: Tools may not change rein's own settings.
  - write: ["**/.git/hooks", "**/.git/config", "**/.git/config.worktree",
            "**/.git/modules/**/hooks", "**/.git/modules/**/config"]
    why: Git runs what its hooks and config name, outside the sandbox.
