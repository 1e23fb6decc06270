"""`freddie ui`."""

from typing import Annotated

from pydantic import Field

from freddie_core.api.calls import api_call
from freddie_core.errors import InputError
from freddie_core.experiments.mlflow_store import PageServer, tracking_uri
from freddie_core.result import Result, Summary
from freddie_core.spelling import Flag


class MlflowPages(Result):
    url: str
    server: PageServer | None = Field(default=None, exclude=True)
    """None if the pages are those of the user's own server."""

    def wait(self) -> None:
        """Serve until Ctrl-C."""
        if self.server:
            self.server.wait()

    def stop(self) -> None:
        if self.server:
            self.server.stop()

    def summary(self) -> Summary:
        return [f"Open {self.url}" if self.server else f"Runs are recorded on your MLflow server: open {self.url}"]


@api_call
def ui(*, port: Annotated[int, Field(ge=1, le=65535), Flag("On this machine only.")] = 5_000) -> MlflowPages:
    """Browse the recorded runs in MLflow.

    The pages are served to this machine only, until `stop()` or the end of this process.
    """
    uri = tracking_uri()
    if uri.startswith(("http://", "https://")):
        return MlflowPages(url=uri)
    if uri.startswith("databricks"):
        raise InputError("MLFLOW_TRACKING_URI names Databricks; the runs are under Experiments in its own pages")
    server = PageServer(uri, port)
    return MlflowPages(url=server.url, server=server)
