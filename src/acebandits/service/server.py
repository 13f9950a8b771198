"""Starting Uvicorn."""

import ipaddress
import signal
import socket
import sys
from functools import partial

import uvicorn
from uvicorn.supervisors import Multiprocess

from acebandits.live.experiments import Experiments
from acebandits.policies.catalogue import as_policy
from acebandits.service.app import application
from acebandits.service.console.sessions import sign_in_path
from acebandits.service.demo import add_simulated
from acebandits.service.keys import find_keys
from acebandits.service.processes import keep_to_half_the_cpus

_DRAIN = 30  # Seconds that requests under way get to finish after SIGTERM.


def run(database: str, *, host: str, port: int, workers: int, policies: tuple[str, ...], demo: bool) -> None:
    for policy in policies:  # Later, one that fails to load would pass for one that is not the experiment's.
        as_policy(policy)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with socket.create_server((host, port), family=family, backlog=2048) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        address, port = listener.getsockname()[:2]
        with Experiments(database, create=True) as experiments:
            keys = find_keys(database, is_public=not ipaddress.ip_address(address).is_loopback)
            if demo:
                add_simulated(experiments)
        url = f"http://{f'[{address}]' if ':' in address else address}:{port}"
        greeting = [f"Ready at {url}"]
        if keys.file:
            greeting.append(f"The keys are in {keys.file}")
        if sys.stdout.isatty():  # Anything else may be a log.
            greeting.append(f"To open the console, follow this link within the hour:\n{url}{sign_in_path(keys)}")
        config = uvicorn.Config(
            partial(application, database, keys, policies, "\n".join(greeting)),
            factory=True,
            workers=workers,
            lifespan="on",
            ws="none",
            log_level="warning",
            access_log=False,
            server_header=False,
            forwarded_allow_ips="*",  # A proxy may be anywhere. Its word only marks the caller's own cookie as secure.
            timeout_keep_alive=75,  # Longer than proxies keep a connection, so that they are the ones to close it.
            timeout_graceful_shutdown=_DRAIN,
            timeout_worker_healthcheck=120,  # A worker may be compiling.
        )
        if workers > 1:
            Multiprocess(config, sockets=[listener]).run()
        else:
            signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # Uvicorn passes it on once it has drained.
            keep_to_half_the_cpus()
            uvicorn.Server(config).run([listener])
