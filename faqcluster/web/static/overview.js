// The Overview while a run is going. When the run ends, any card may have changed, so the page is loaded again.

import { request } from "./pages.js";

const address = document.getElementById("run").dataset.running;
const isRunning = () => request(address).then((response) => response.json(), () => true);

do await new Promise((resolve) => setTimeout(resolve, 1500));
while (await isRunning());
location.reload();
