"""A server, and a person who opens its page in Chromium."""

import json
import os
import select

from harness import TIMEOUT, PROJECT
from api_server import TOKEN, VIEWER_TOKEN, ApiServer


class Dashboard(ApiServer):
    viewer_token = VIEWER_TOKEN

    def browse(self, scenario, *functions, **given):
        """Plays a scenario of browser/scenarios.js. Its cues name the functions given here."""
        cues = {function.__name__: function for function in functions}
        cues.update({name: given.pop(name) for name in list(given) if callable(given[name])})
        given.update(origin=self.origin, token=TOKEN)
        player = self.place.start(
            "node", PROJECT / "tests/e2e/browser/main.js", scenario, json.dumps(given), bufsize=0,
            env={"NODE_PATH": os.environ["E2E_PAGE_TOOLS"] + "/node_modules"}, stderr=None)
        # The scenario's own timeout runs out first, and it says more.
        while select.select([player.stdout], [], [], 3 * TIMEOUT)[0] and (
                cue := player.stdout.readline()):
            cues[cue.decode().strip().replace(" ", "_")]()
            player.stdin.write(b"\n")
        assert player.wait(TIMEOUT) == 0
