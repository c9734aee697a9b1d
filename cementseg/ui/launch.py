"""Starting the app's server."""

import os
import runpy
import socket
import sys
import threading
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import streamlit as st
from starlette.middleware import Middleware
from streamlit import net_util

from cementseg.locations import ROOT
from cementseg.ui.gate import Gate, saved_token
from cementseg.ui.memory import share_pools

STUDY_VARIABLE = "CEMENTSEG_STUDY"
SHARED_VARIABLE = "CEMENTSEG_SHARED"
_EVERY_ADDRESS = ("0.0.0.0", "::")

# When a foreign page knocks, Streamlit would ask outside services for this machine's addresses.
# The pages import this module, so it holds under `streamlit run` too.
net_util.get_external_ip = net_util.get_internal_ip = lambda: None  # type: ignore[assignment]


def app_home() -> Path:
    """The folder in which the app keeps what it makes."""
    return Path(os.environ.get("CEMENTSEG_HOME") or Path.home() / "cementseg-studies").expanduser().resolve()


def serve(study: Path | None, port: int | None, host: str | None) -> None:
    """Serve until interrupted: this machine only, or on the address `host` whoever has the token."""
    share_pools()
    token = saved_token(app_home() / "sign-in-token.txt") if host else ""
    config: dict[str, object] = {"server.address": host or "127.0.0.1", "logger.hideWelcomeMessage": True}
    config["browser.gatherUsageStats"] = False
    if port:
        config["server.port"] = port
    if study:
        os.environ[STUDY_VARIABLE] = str(study.resolve())
    if host:
        os.environ[SHARED_VARIABLE] = "1"
        config |= {"server.allowedHosts": ["*"], "client.showErrorDetails": "type"}

    @asynccontextmanager
    async def announced(_: st.App) -> AsyncIterator[None]:
        _announce(token, study)
        yield

    # Given as a script, app.py would be passed over for the pages beside it by a first deep link.
    navigate = runpy.run_path(str(ROOT / "app.py"))["navigate"]
    sys.argv = [str(ROOT / "app.py")]  # Streamlit looks for .streamlit/config.toml beside this
    st.App(navigate, lifespan=announced, middleware=[Middleware(Gate, token)]).run(config=config)


def _announce(token: str, study: Path | None) -> None:
    address = st.get_option("server.address")
    name = socket.gethostname() if address in _EVERY_ADDRESS else address
    scheme = "https" if st.get_option("server.sslCertFile") else "http"
    url = f"{scheme}://{f'[{name}]' if ':' in name else name}:{st.get_option('server.port')}/"
    if token:
        print(f"Whoever has this link can sign in, and gets studies of their own:\n\n  {url}?token={token}\n")
        if study:
            print(f"All who sign in can also see and change {study}.")
        if scheme == "http":
            print("The connection is not encrypted. Use it only on a network that you trust.")
    else:
        print(f"The app is at {url}")
        if not st.get_option("server.headless"):
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()  # it may block
    print("Ctrl-C stops it.")
