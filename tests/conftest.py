pytest_plugins = ["tests.controlplane.fixtures"]


def pytest_addoption(parser):
    parser.addoption(
        "--worlds",
        default="0:12",
        metavar="FIRST:END",
        help="the seeds of the random worlds to put through the real kube-scheduler",
    )
