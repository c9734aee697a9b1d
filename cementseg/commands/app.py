"""`cementseg app`"""

import errno
import socket
from argparse import Namespace
from contextlib import suppress

from cementseg.micrograph import InputError
from cementseg.study.study import Study
from cementseg.ui.launch import serve


def run(options: Namespace) -> int:
    if options.port is not None and not 0 < options.port < 2**16:
        raise InputError(f"A port is a number from 1 to 65535, not {options.port}.")
    if options.study:
        Study(options.study)  # a folder that is no study is refused here, not in the browser
    try:
        with suppress(KeyboardInterrupt):
            serve(options.study, options.port, options.host)
    except OSError as error:
        if isinstance(error, socket.gaierror) or error.errno == errno.EADDRNOTAVAIL:
            raise InputError(
                f"{options.host} is no address of this machine. Give one that is, or 0.0.0.0 for all of them."
            ) from error
        raise
    return 0
