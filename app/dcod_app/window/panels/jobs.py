"""The queue of jobs, and the first of them in the status bar."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QProgressBar, QScrollArea, QToolButton, QWidget

from dcod_app.window.state.jobs import Job, Jobs
from dcod_app.window.theme import icon
from dcod_app.window.widgets import column, holder, plain_label, row
from dcod_core.methods.duration import duration_in_words

_MOST_ROWS = 30


def progress_in_words(job: Job) -> str:
    if job.stopping:
        return "stopping…"
    seconds = job.seconds_left
    if not job.running:
        return f"waiting; takes {duration_in_words(seconds)}" if seconds else "waiting"
    return (
        ", ".join(filter(None, (job.step, f"{duration_in_words(seconds)} left" if seconds else "")))
        or "starting…"
    )


class JobRow(QWidget):
    def __init__(self, jobs: Jobs) -> None:
        super().__init__()
        self.job: Job | None = None
        self.text = plain_label(shrinks=True)
        self.bar = QProgressBar()
        self.bar.setRange(0, 1000)
        self.bar.setTextVisible(False)
        self.bar.setFixedWidth(140)
        self.stop = QToolButton()
        self.stop.setIcon(icon("stop"))
        self.stop.setToolTip("Stop this job alone, keeping what it has done")
        self.stop.clicked.connect(lambda: self.job and jobs.stop(self.job))
        self.setLayout(row(self.text, self.bar, self.stop, spacing=8))

    def show_job(self, job: Job | None, suffix: str = "") -> None:
        self.job = job
        self.setVisible(job is not None)
        if job:
            self.text.setText(f"{job.title}: {progress_in_words(job)}{suffix}")
            self.bar.setValue(round(1000 * job.done))
            self.stop.setEnabled(not job.stopping)


class JobPanel(QScrollArea):
    def __init__(self, jobs: Jobs) -> None:
        super().__init__()
        self._jobs = jobs
        self.rows: list[JobRow] = []
        self._rows = column(spacing=0)
        self._hint = plain_label(style="hint", wrap=True)
        self._hint.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setWidget(holder(column(self._rows, None, self._hint, None, margin=8)))
        self.setWidgetResizable(True)
        self.setFrameShape(QScrollArea.Shape.NoFrame)
        self.brief = JobRow(jobs)
        self.brief.text.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        jobs.changed.connect(self._show)
        self._show()

    def _show(self) -> None:
        jobs = self._jobs.all
        while len(self.rows) < min(len(jobs), _MOST_ROWS):
            self.rows.append(JobRow(self._jobs))
            self._rows.addWidget(self.rows[-1])
        for index, line in enumerate(self.rows):
            line.show_job(jobs[index] if index < len(jobs) else None)
        hidden = len(jobs) - _MOST_ROWS
        idle = "Nothing is running. Press Reconstruct at any time: jobs queue here while you capture."
        self._hint.setText(f"and {hidden:,} more" if hidden > 0 else "" if jobs else idle)
        first = next((job for job in jobs if job.running), jobs[0] if jobs else None)
        self.brief.show_job(first, f" (+{len(jobs) - 1:,} more)" if len(jobs) > 1 else "")
