from tokenizer_app.workspace import job_records
from tokenizer_app.workspace.home import Workspace
from tokenizer_app.workspace.training_jobs import TrainJob
from tokenizer_core import TrainOptions
from tokenizer_core.base import storage
from tokenizer_core.base.progress import Stage


def test_a_half_written_state_is_passed_over():
    space = Workspace.local()
    job = TrainJob(corpus="0" * 16, steps=("bpe",), options=TrainOptions())
    record = job_records.JobRecord(job.id, job, 0, job_records.Process.of())
    steps = {"bpe": job_records.StepState(Stage.TRAINING, 0.5)}
    line = b"\n" + storage.dumps(job_records.StateFile(steps))
    storage.write_bytes(space.folder("jobs", job.id) / job_records.STATES_FILE, line + line[:30])
    assert job_records.steps_of(space, record) == steps
