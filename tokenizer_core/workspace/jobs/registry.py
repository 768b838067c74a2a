"""Every sort of job. A new one is a dataclass and an entry here."""

from tokenizer_core.workspace.jobs.adapting import ExtendJob, PruneJob
from tokenizer_core.workspace.jobs.adding import BringJob, ReadJob
from tokenizer_core.workspace.jobs.base import Job
from tokenizer_core.workspace.jobs.counting import BannerJob, UsageJob
from tokenizer_core.workspace.jobs.exporting import ExportJob
from tokenizer_core.workspace.jobs.measuring import EstimateJob, FairnessJob, MeasureJob
from tokenizer_core.workspace.jobs.sharding import ShardJob
from tokenizer_core.workspace.jobs.training import FinalJob, SweepJob, TrainJob

_EVERY: tuple[type[Job], ...] = (
    ReadJob,
    BringJob,
    TrainJob,
    FinalJob,
    SweepJob,
    ExtendJob,
    PruneJob,
    MeasureJob,
    EstimateJob,
    FairnessJob,
    UsageJob,
    BannerJob,
    ExportJob,
    ShardJob,
)
JOBS = {job.task: job for job in _EVERY}
