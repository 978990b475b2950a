"""A customer-run audit: sign a run's aggregates, and check them elsewhere."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from captionbench.api.stored.open import open_source
from captionbench.harness.errors import InputError
from captionbench.harness.machine.audio_files import file_sha256
from captionbench.harness.run.folder import RunFolder, to_json
from captionbench.scenarios.stress.kinds import KINDS
from captionbench.scenarios.stress.settings import Name, settings_of
from captionbench.sinks.audit import hashes, signing
from captionbench.sinks.audit.checksums import CHECKSUMS_FILE, changes
from captionbench.sinks.audit.statement import EXPORT_FORMAT, statement

_EXPORT_FILE = "export.json"
_SCORED_ROLES = ("provenance", "references", "log")  # all that the signed figures come from


@dataclass(frozen=True)
class Verification:
    findings: list[tuple[bool, str]]  # whether each check held, and what it found

    @property
    def passed(self) -> bool:
        return all(held for held, _ in self.findings)


def export(run: Path, key: Path, out: Path | None = None, attestation: Path | None = None) -> Path:
    """The figures are scored afresh from the log, so an edited summary.json is never signed."""
    private_key, out = signing.read_private_key(key), out or run / _EXPORT_FILE
    if edit := next(_edits(RunFolder(run)), None):
        raise InputError(f"{run}: {edit} since the run, so it is not signed")
    if out.exists() and not signing.is_export(out):
        raise InputError(f"{out}: already exists, and is no earlier export; choose another --out")
    source = open_source(run)
    signed = statement(source.info, source.fold(), set(_stress_words())) | {
        "evidence_sha256": hashes.evidence_sha256(run),
        "attestation_sha256": attestation and file_sha256(attestation),
    }
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        out.write_bytes(to_json(signing.sign(signed, private_key)))
    except OSError as error:
        raise InputError(f"{out}: cannot write the export ({error.strerror})") from error
    return out


def verify(
    path: Path, key: Path | None = None, run: Path | None = None, attestation: Path | None = None
) -> Verification:
    """An export, or a run folder: against the export in it if given a key, or else its own sums."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if key is None:
        if not path.is_dir() or run or attestation:
            raise InputError("to check an export, give the signer's public key with --key")
        return _against_checksums(path)
    if not path.is_dir():
        return _against_signature(path, key, run, attestation)
    if not (path / _EXPORT_FILE).exists():
        raise InputError(
            f"{path}: has no {_EXPORT_FILE}; give the export with --run, or leave out --key "
            "to check the folder against its own hashes"
        )
    return _against_signature(path / _EXPORT_FILE, key, run or path, attestation)


def _against_checksums(run: Path) -> Verification:
    RunFolder(run).check_has_log()
    by_role = changes(run)
    if by_role is None:
        RunFolder(run).read_info()
        raise InputError(f"{run}: has no {CHECKSUMS_FILE}, which a run writes as it ends")
    findings = []
    for role, found in by_role.items():
        finding = found[0] if found else "as the run left it"
        more = f", and {len(found) - 1:,} more differ" * (len(found) > 1)
        findings.append((not found, f"the run's {role}: {finding}{more}"))
    return Verification(findings)


def _against_signature(
    export_file: Path, key: Path, run: Path | None, attestation: Path | None
) -> Verification:
    public_key = signing.read_public_key(key)
    signer = f"the key {signing.key_fingerprint(public_key)[:16]}"
    signed = signing.signed_statement(export_file, public_key)
    if signed is None:
        return Verification([(False, f"the export was changed, or was not signed with {signer}")])
    if signed["format"] > EXPORT_FORMAT:
        raise InputError(
            f"{export_file}: format {signed['format']} is newer than this captionbench; upgrade it"
        )
    # A good signature must not be taken for a good run.
    doubts = "".join(
        f"The run was not {flag}. " for flag in ("valid", "complete") if not signed[flag]
    )
    findings = [(True, f"signed with {signer}, and unchanged. {doubts}{signed['notice']}")]
    if run:
        if not run.is_dir():
            raise InputError(f"{run}: no such folder")
        for role, found in hashes.evidence_sha256(run).items():
            findings.append(_compared(f"the run's {role}", found, signed["evidence_sha256"][role]))
    if attestation:
        found = file_sha256(attestation)
        findings.append(_compared("the attestation", found, signed["attestation_sha256"]))
    return Verification(findings)


def _compared(what: str, found: str, signed: str | None) -> tuple[bool, str]:
    return found == signed, f"{what}: {'as signed' if found == signed else 'not what was signed'}"


def _edits(folder: RunFolder) -> Iterator[str]:
    """A run that was killed left no checksums, but still has the hash of its references."""
    folder.check_has_log()
    recorded = folder.read_info().references_sha256
    if recorded and file_sha256(folder.played_file) != recorded:
        yield f"{folder.played_file.name} has changed"
    for role, found in (changes(folder.path) or {}).items():
        yield from found if role in _SCORED_ROLES else ()


def _stress_words() -> Iterator[str]:
    for kind, stress in KINDS.items():
        yield kind
        for key, setting in settings_of(stress).items():
            yield from setting.kind.names if isinstance(setting.kind, Name) else [f"{key}="]
