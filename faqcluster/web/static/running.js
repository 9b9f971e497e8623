// For a page that waits on a run. When the run ends, anything may have changed, so the page is loaded again.

import { request } from "./pages.js";

const address = document.getElementById("run").dataset.running;
const isRunning = () => request(address).then((response) => response.json(), () => true);

do await new Promise((resolve) => setTimeout(resolve, 1500));
while (await isRunning());
location.reload();
