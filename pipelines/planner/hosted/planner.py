"""The two questions that a hosted model is asked: what should happen, and which frame shows it best."""

from collections.abc import Sequence

from pipelines.arrays import Pixels
from pipelines.errors import JostleError
from pipelines.planner.brief import Brief
from pipelines.planner.hosted import prompts
from pipelines.planner.hosted.replies import PlanReply, StillReply, plan_schema, still_schema
from pipelines.planner.hosted.server import Server
from pipelines.planner.plan import Decisions
from pipelines.scene.parsing import checked


class HostedPlanner:
    """Making one sends nothing and cannot fail. Each question is one request, and any fault raises `JostleError`."""

    def __init__(self, model: str, base_url: str | None = None) -> None:
        """Without a `base_url`, the server is the environment's `OPENAI_BASE_URL`, or else OpenAI."""
        self._server = Server(model, base_url)

    @property
    def name(self) -> str:
        return f"hosted ({self._server.model})"

    def decide(self, brief: Brief) -> Decisions:
        with self._server.faults():
            answer = self._server.ask(prompts.for_plan(brief), plan_schema(brief))
            reply = checked(PlanReply, answer, source="its reply is not a plan")
            decisions = checked(Decisions, reply.as_decisions(), source="its plan is out of range")
            brief.check(decisions)
        return decisions

    def choose_still(self, pictures: Sequence[Pixels], sentence: str = "") -> int:
        """The place, from 0, of the picture that best shows what the sentence says."""
        with self._server.faults():
            answer = self._server.ask(prompts.for_still(pictures, sentence), still_schema(len(pictures)))
            best = checked(StillReply, answer, source="its reply is not a choice").best
            if not 1 <= best <= len(pictures):
                raise JostleError(f"it chose picture {best}, and there were only 1 to {len(pictures)}")
        return best - 1
