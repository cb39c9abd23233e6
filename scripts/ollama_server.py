"""Finds or installs Ollama, imports a small model, and serves it on a free loopback port.

    python scripts/ollama_server.py [--model HUB_NAME] COMMAND...

The command runs with OLLAMA_HOST and TEST_OLLAMA_MODEL set. The tests use `serve` directly.
"""

import argparse
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import ollama
from filelock import FileLock
from huggingface_hub import snapshot_download
from platformdirs import user_cache_path

SMALL, LARGE = "HuggingFaceTB/SmolLM2-135M-Instruct", "HuggingFaceTB/SmolLM2-1.7B-Instruct"
REVISIONS = {SMALL: "12fd25f77366fa6b3b4b768ec3050bf629380bac", LARGE: "31b70e2e869a7173562077fd711b654946d38674"}
HOME = user_cache_path("memveil-test")
MODELFILE = '''FROM {folder}
TEMPLATE """{{{{ range .Messages }}}}<|im_start|>{{{{ .Role }}}}
{{{{ .Content }}}}<|im_end|>
{{{{ end }}}}<|im_start|>assistant
"""
PARAMETER stop "<|im_end|>"
'''


def from_conda_forge(package, prefix):
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{prefix}.lock"):  # the tests run in several processes
        if not (prefix / "bin").exists():
            if not (conda := next(filter(None, map(shutil.which, ["micromamba", "mamba", "conda"])), None)):
                sys.exit(f"The tests need {prefix.name}. Install it, or install micromamba to have it fetched.")
            subprocess.run(
                [conda, "create", "-qy", "-p", prefix, "--override-channels", "-c", "conda-forge", package], check=True
            )
    return prefix


def find_or_install():
    return shutil.which("ollama") or from_conda_forge("ollama=*=cpu*", HOME / "ollama") / "bin" / "ollama"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for_models(host, server):
    for _ in range(300):
        try:
            return {model.model for model in ollama.Client(host, trust_env=False).list().models}
        except ConnectionError:
            if server.poll() is not None:
                break
            time.sleep(0.1)
    sys.exit(f"Ollama did not start. See {HOME / 'ollama.log'}.")


@contextmanager
def serve(hub_name=SMALL):
    """Yield the server's address and the model's name."""
    program, host, name = find_or_install(), f"127.0.0.1:{free_port()}", hub_name.split("/")[1].lower()
    env = os.environ | {
        "OLLAMA_HOST": host,
        "OLLAMA_MODELS": str(HOME / "models"),
        "OLLAMA_NO_CLOUD": "1",
        "OLLAMA_NOPRUNE": "1",
    }
    HOME.mkdir(parents=True, exist_ok=True)
    with (
        (HOME / "ollama.log").open("w") as log,
        subprocess.Popen([program, "serve"], env=env, stderr=log, stdout=log) as server,
    ):
        try:
            with FileLock(HOME / "import.lock"), tempfile.TemporaryDirectory() as folder:
                if f"{name}:latest" not in wait_for_models(host, server):
                    patterns = ["*.json", "*.txt", "model.safetensors"]
                    snapshot_download(
                        hub_name, revision=REVISIONS.get(hub_name), allow_patterns=patterns, local_dir=folder
                    )
                    # Its threads wait for each other by spinning, which stalls them when the tests fill every core.
                    threads = "PARAMETER num_thread 1\n" * (hub_name == SMALL)
                    Path(folder, "Modelfile").write_text(MODELFILE.format(folder=folder) + threads)
                    create = [program, "create", name, "-q", "q8_0", "-f", Path(folder, "Modelfile")]
                    subprocess.run(create, env=env, check=True, stdout=log, stderr=log)
            yield host, name
        finally:
            server.terminate()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model", default=SMALL)
    parser.add_argument("command", nargs=argparse.REMAINDER)
    arguments = parser.parse_args()
    with serve(arguments.model) as (host, name):
        env = os.environ | {"OLLAMA_HOST": host, "TEST_OLLAMA_MODEL": name}
        sys.exit(subprocess.run(arguments.command, env=env).returncode)
