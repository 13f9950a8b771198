"""A real server on loopback, for the tests and the benchmarks."""

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import httpx

CLIENT_KEY, ADMIN_KEY = "client-key-for-tests", "admin-key-for-tests"
NEVER = 10**6
KEYS = {"ACEBANDITS_CLIENT_KEY": CLIENT_KEY, "ACEBANDITS_ADMIN_KEY": ADMIN_KEY}


class Server:
    """`anyone`, `client` and `admin` make requests with no key and with each.

    `tick` is the seconds between its scheduled rounds, which a test must not have at a chance moment.
    """

    def __init__(self, database, *options, port=0, keys=KEYS, tick=None):
        self.database, self._log = database, tempfile.NamedTemporaryFile()  # noqa: SIM115
        ticking = f"import acebandits.service.app as app; app._TICK = {tick}; " if tick else ""
        command = [
            sys.executable,
            "-c",
            f"{ticking}import acebandits.__main__",
            "serve",
            database,
            "--port",
            str(port),
            *options,
        ]
        environment = {name: value for name, value in os.environ.items() if name not in KEYS} | keys
        self.process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=self._log, env=environment, text=True, start_new_session=True
        )
        greeting = self.process.stdout.readline()
        assert greeting.startswith("Ready at "), self.log()
        self.url = greeting.split()[2]
        self.port = int(self.url.rpartition(":")[2])
        self.anyone, self.client, self.admin = map(self.with_key, (None, CLIENT_KEY, ADMIN_KEY))

    def with_key(self, key):
        """Each thread needs its own client: httpx can close a shared connection that another has begun to use."""
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        # It speaks plain HTTP, so loading certificates would be wasted time.
        return httpx.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False, verify=False)

    def log(self):
        """All but the notice that a first run is compiling."""
        return re.sub("Compiling for.*\n", "", Path(self._log.name).read_text())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(60)
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        for client in (self.anyone, self.client, self.admin):
            client.close()


def browser():
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    # Its sandbox refuses to run as root, which CI is. Nothing but loopback can be reached.
    for argument in ("headless=new", "no-sandbox", "no-proxy-server", "disable-background-networking"):
        options.add_argument(argument)
    options.add_argument("host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    return webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver")))


def set_width(browser, width, height=900):
    metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
