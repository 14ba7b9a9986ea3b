"""A pytest plugin for the frameworks' processes. It refuses any host but this one, and then fails the run."""

import sys

LOOPBACK = (None, "localhost", "127.0.0.1", "::1")
refused = []


def refuse_other_hosts(event, args):
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = args[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(args[1], tuple):
        host = args[1][0]
    else:
        return
    if (host.decode() if isinstance(host, bytes) else host) not in LOOPBACK:
        refused.append(host)  # Telemetry swallows its errors.
        raise OSError(f"The tests talk only to loopback, and not to {host}.")


def pytest_json_modifyreport(json_report):
    json_report["refused_hosts"] = list(map(str, refused))


sys.addaudithook(refuse_other_hosts)
