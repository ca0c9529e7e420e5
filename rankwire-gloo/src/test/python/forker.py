"""Imports PyTorch once, which takes seconds, and forks a rank for each line of its input.

A line holds, between tabs, the file for the rank's output, its scenario and its variables. The answer is the rank's
process id. All ranks are killed when the input ends.
"""

import ctypes
import faulthandler
import os
import signal
import sys
import traceback

import ranks

# PyTorch's store asks for the name of every address that it meets, which would take these tests off loopback.
ctypes.CDLL(None)["__nss_configure_lookup"](b"hosts", b"files")
os.setsid()
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
for line in sys.stdin:
    output, scenario, *variables = line.rstrip("\n").split("\t")
    pid = os.fork()
    if pid == 0:
        file = os.open(output, os.O_WRONLY | os.O_APPEND)
        os.dup2(file, 1)
        os.dup2(file, 2)
        faulthandler.enable()
        os.environ.update(variable.split("=", 1) for variable in variables)
        try:
            ranks.run(scenario)
        except BaseException:
            traceback.print_exc()
        os._exit(0)
    print(pid, flush=True)
os.killpg(0, signal.SIGKILL)
