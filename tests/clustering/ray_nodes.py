"""A fixture of two local Ray nodes. Import `ray_address` into a test module to use it."""

import pytest

from tests.support import need_extra

LOOPBACK = "127.0.0.1"


@pytest.fixture(scope="module")
def ray_address():
    """Ray's defaults reach for other hosts, so the nodes stay on loopback, with no dashboard and no usage reports."""
    need_extra("ray", "ray")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # on any system: never look for a routable address
        from ray.cluster_utils import Cluster

        patch.setattr("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False)  # in case Ray was imported before
        # With both turned off, the dashboard's process still starts and asks cloud metadata addresses where it runs.
        patch.setattr("ray._private.services.start_api_server", lambda *_, **__: ("", None))
        cluster = Cluster()
        try:
            for name in ("first", "second"):
                cluster.add_node(
                    node_ip_address=LOOPBACK,
                    include_dashboard=False,
                    num_cpus=1,
                    object_store_memory=200 * 2**20,
                    resources={name: 1},
                )
            yield cluster.address
        finally:
            cluster.shutdown()
