"""Talking to an HPC scheduler: writing job scripts, and submitting, listing and cancelling jobs."""

import getpass
import os
import re
import secrets
import shlex
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import get_args

from kaug.distribute import dask_internals
from kaug.distribute.hpc import slurm
from kaug.distribute.hpc.dialects import DIALECTS, HTCONDOR_PREFIX, Cause, Job
from kaug.distribute.hpc.profiles import Phase, Profile
from kaug.runtime.errors import ClusterError, KaugError

START_TIME_VARIABLE = "KAUG_STARTED"  # when a job's script began, in seconds since 1970
_COMMAND_TIMEOUT = 120  # seconds
_INVALID_ACCOUNT_SECONDS = 600  # Slurm without accounting gives this reason for a while to jobs that do start
_LOG_TAIL_BYTES = 16_000
_LOG_TAIL_LINES = 20


class Refused(ClusterError):
    """A scheduler's command that failed. `answer` is what it said."""

    def __init__(self, message: str, answer: str = "") -> None:
        super().__init__(message)
        self.answer = answer


def shell_lines(profile: Profile, module: str, argument: Path, job: str) -> list[str]:
    """The commands that run `python -m MODULE ARGUMENT JOB` on a node, in the current folder. `job` is shell text."""
    folder = Path.cwd()
    if re.search(r"[\r\n]", f"{folder}{argument}{sys.executable}"):
        raise KaugError(f"A job script can't hold a path with a line break: {argument!r} in {folder!r}. Rename it.")
    lines = [f'export {START_TIME_VARIABLE}="$(date +%s)"', *profile.setup]
    if profile.scratch:
        lines.append(f'export TMPDIR="{profile.scratch}"')
        lines.append("""mkdir -p -m 700 "$TMPDIR" || { echo "The profile's scratch can't be made."; exit 1; }""")
    python = profile.python or shlex.quote(sys.executable)
    lines.append(f"cd {shlex.quote(str(folder))} || exit")
    lines.append(f"exec {python} -m {module} {shlex.quote(str(argument))} {job}")
    return lines


class Queue:
    """The scheduler that a profile describes."""

    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        self.dialect = DIALECTS[profile.scheduler]
        self._commands = dask_internals.job_commands(profile.scheduler)
        self._avoided_hosts: set[str] = set()
        self._environment = None
        if profile.scheduler == "slurm":
            self._environment = slurm.environment([profile.resources(phase).directives for phase in get_args(Phase)])

    def script(self, phase: Phase, module: str, argument: Path) -> str:
        """A job script that runs `python -m MODULE ARGUMENT JOB_ID` in the current folder."""
        nodes = self.profile.driver.nodes if phase == "driver" else None
        return self.script_for(Job(phase, self.profile.resources(phase), nodes or 1), module, argument)

    def script_for(self, job: Job, module: str, argument: Path) -> str:
        """Paths appear only in the script's shell commands, since directives can't quote them."""
        commands = shell_lines(self.profile, module, argument, f'"${self.dialect.job_id_variable}"')
        return "\n".join(["#!/bin/bash", self.dialect.header(self.profile, job), "", *commands]) + "\n"

    def check_script(self, script: str) -> None:
        """Raise at once what submitting would raise later, if this scheduler can test a script."""
        if self.dialect.test_option:
            self._hand_over(script, self.dialect.test_option, None)

    def submit(self, script: str, folder: Path, after: str | None = None) -> str:
        """Queue a job, and return its id. It writes its log to `folder`, and waits for the end of the job `after`."""
        option = self.dialect.dependency_option
        output = self._hand_over(script, option.format(shlex.quote(after)) if option and after else "", folder).strip()
        last_line = output.rpartition("\n")[2]
        match = re.search(self._commands.job_id_pattern, last_line)
        if not match:
            raise ClusterError(f"{self._commands.submit} gave no job id, but said: {output}")
        return short_id(match["job_id"])

    def _hand_over(self, script: str, options: str, folder: Path | None) -> str:
        """Give a script to the command that submits. Without a `folder`, it is only a test."""
        text = script
        if self.profile.scheduler == "slurm":
            options = f"{shlex.join(slurm.options(script, self._avoided_hosts))} {options}"
        elif self.profile.scheduler == "htcondor":
            options += " -terse -" if folder else " -"
            text = _submit_description(script, folder)
        try:
            return self._run(f"{self._commands.submit} {options}", folder, text)
        except Refused as error:
            raise Refused(f"{error}\n{self._remedy_for(error.answer)}", error.answer) from None

    def _remedy_for(self, refusal: str) -> str:
        if re.search(r"\bmem(ory)?\b", refusal, re.IGNORECASE):
            return "Check `memory` in the profile. Its `memory_directive` rewords the request, or leaves it out."
        if self.dialect.job_id_variable in os.environ and self.profile.driver.nodes:
            return "If compute nodes may not submit jobs, the profile's `queue_ahead` queues successors beforehand."
        if self.dialect.job_id_variable in os.environ:
            return (
                "Check the profile. If compute nodes may not submit jobs, give it `nodes` under [driver]: "
                "then the workers run inside the driver's own job."
            )
        return "Check the profile."

    def jobs(self, user: str | None = None) -> dict[str, str]:
        """A user's jobs by id, each with the reason why it waits. That is empty for a job that runs."""
        try:
            listing = self._run(self.dialect.list_command.format(shlex.quote(user or getpass.getuser())))
        except Refused as error:
            if self.dialect.empty_list and re.search(self.dialect.empty_list, error.answer):
                return {}
            raise
        reasons = {}
        for line in listing.splitlines():
            match = re.fullmatch(self.dialect.list_line, line)
            if not match:
                continue
            if match["state"] in self.dialect.pending_states:
                reasons[match["job"]] = match.groupdict().get("reason", match["state"])
            else:
                reasons[match["job"]] = ""
        return reasons

    def is_hopeless(self, phase: Phase, reason: str) -> bool:
        """Whether a job that waits for this reason would wait for ever."""
        has_several_queues = "," in (self.profile.resources(phase).queue or "")  # the reason is that of only one
        pattern = self.dialect.hopeless_reasons
        return bool(pattern and re.fullmatch(pattern, reason)) and not has_several_queues

    def check_can_start(self, phase: Phase, job: str, reason: str, waited: float = 0) -> None:
        """If a job waits for a reason that will never go away, cancel it and raise `ClusterError`."""
        if self.is_hopeless(phase, reason) or (reason == "InvalidAccount" and waited > _INVALID_ACCOUNT_SECONDS):
            self.cancel([job])
            raise Refused(
                f"Job {job} would never start ({reason}), so it is withdrawn. Change the walltime, cores, memory, "
                f"account or directives of [{phase}] in the profile, or choose another queue.",
                reason,
            )

    def cancel(self, jobs: Iterable[str]) -> None:
        """Errors are ignored: a job may have ended already, and an error here would hide why it is cancelled."""
        job_ids = list(jobs)
        if job_ids:
            self._ask(shlex.join([self._commands.cancel, *job_ids]))

    def cause_of_end(self, job: str) -> Cause | None:
        """Why a job has been told to end, or has ended, if the scheduler says."""
        for command in self.dialect.cause_commands:
            answer = self._ask(command.format(shlex.quote(job)))
            for cause, pattern in self.dialect.causes.items():
                if re.search(pattern, answer):
                    return cause
        return None

    def host_of(self, job: str) -> str | None:
        """The node on which a job runs, or has just run, if the scheduler says."""
        command = self.dialect.host_command
        lines = self._ask(command.format(shlex.quote(job))).splitlines() if command else []
        return lines[-1] if lines and re.fullmatch(r"[\w.-]+", lines[-1]) else None

    def avoid(self, host: str) -> None:
        """Keep later jobs off a node."""
        self._avoided_hosts.add(host)

    def hosts(self) -> list[str]:
        """The names or addresses of the cluster's nodes, as far as the scheduler tells."""
        listing = self._ask(self.dialect.hosts_command)
        return list(dict.fromkeys(re.findall(r"(?m)^[\w.-]+(?= |$)", listing)))

    def _ask(self, command: str) -> str:
        """A command's output, or nothing if it fails."""
        with suppress(ClusterError):
            return self._run(command).strip()
        return ""

    def _run(self, command: str, folder: Path | None = None, script: str = "") -> str:
        """Run one of the scheduler's commands with `script` as its input, and return its output."""
        words = shlex.split(command)
        program = words[0]
        try:
            result = subprocess.run(
                words,
                input=script,
                cwd=folder,
                env=self._environment,
                capture_output=True,
                text=True,
                timeout=_COMMAND_TIMEOUT,
            )
        except FileNotFoundError:
            fault = f"{program} was not found."
            if self.dialect.job_id_variable in os.environ:
                raise Refused(fault) from None
            raise ClusterError(f"{fault} Is this a login node of a {self.profile.scheduler} cluster?") from None
        except subprocess.TimeoutExpired:
            raise ClusterError(f"{program} did not answer in {_COMMAND_TIMEOUT} s. Try again later.") from None
        if result.returncode != 0:
            answer = (result.stderr or result.stdout).strip()
            raise Refused(f"{program} refused: {answer}", answer)
        return result.stdout


def _submit_description(script: str, folder: Path | None) -> str:
    """HTCondor reads no script from its input. It takes a description, which names a file that the nodes can read."""
    name = f"job-{secrets.token_hex(4)}.sh"
    if folder:
        (folder / name).write_text(script)
    lines = [line.removeprefix(HTCONDOR_PREFIX) for line in script.splitlines() if line.startswith(HTCONDOR_PREFIX)]
    program = ["executable = /bin/bash", "transfer_executable = false", f"arguments = {name}"]
    return "\n".join([*program, *lines, "queue"]) + "\n"


def short_id(job: str) -> str:
    """A job's id without what PBS and HTCondor append: the server's name, and the number within a cluster of jobs."""
    return job.partition(".")[0]


def log_tail(job: str, folder: Path) -> str:
    """The last lines of a job's log, ready for a message. It is empty if the job left no log."""
    logs = [*folder.glob(f"*.o{job}"), *folder.glob(f"{job}.*OU")]  # the second form is PBS's
    if not logs:
        return ""
    text = logs[0].read_bytes()[-_LOG_TAIL_BYTES:].decode(errors="replace")
    lines = text.splitlines()[-_LOG_TAIL_LINES:] or ["(nothing)"]
    return "\n  ".join([f"{logs[0]} ends:", *lines])
