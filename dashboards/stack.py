"""The files that start Prometheus, Grafana and a soak together."""

from typing import Any

import yaml

from captionbench.dashboards.boards import boards
from captionbench.dashboards.grafana import SOURCE_NAME, SOURCE_UID, TAG, board_json
from captionbench.dashboards.rules import JOB, Budget, rule_groups

GRAFANA_VERSION = "12.4.10"
_METRICS_PORT = 9464
_SCRAPE_EVERY = "5s"
_BOARDS_IN_CONTAINER = "/etc/grafana/dashboards"
_THE_HOST = ["host.docker.internal:host-gateway"]  # which Docker on Linux does not know by itself
_HOME_BOARD = f"{_BOARDS_IN_CONTAINER}/overview.json"

_SOAK = f"""\
# What the soak plays, and to whom. Any option of `captionbench run` may stand here.
# Paths are relative to this file; keys go in a .env file beside it.
# In a container 127.0.0.1 is the container. An endpoint on this machine is at
# host.docker.internal, and must listen on more than loopback.
endpoint = ["whisper"]
data = ["demo"]
continuous = true

# A run folder a day under `out`, with the oldest logs dropped to keep within the budget.
service = true
out = "runs"
disk_budget = "10GB"
# probe = "1m/10m"  # for an endpoint that bills by the hour
# label = {{ region = "eu" }}

# Inside the compose network only: the port is not published.
metrics_host = "0.0.0.0"
metrics_port = {_METRICS_PORT}
"""

_TARGETS = f"""\
# More runs to scrape, read as you save. One that is listed and not running pages as HarnessDown.
# For a run on this machine, outside Docker, give it a --metrics-host that containers reach
# (on Linux 172.17.0.1, as a rule) and this --metrics-port. Then take the # off the next line.
# - targets: ["host.docker.internal:{_METRICS_PORT}"]
"""

# Mounted, not copied: a checkout may hold keys and recordings.
_DOCKERFILE = """\
FROM python:3.11-slim
RUN --mount=type=bind,target=/source pip install --no-cache-dir /source
ENTRYPOINT ["captionbench"]
"""

# The image has no curl, and a proxy that is set for the endpoint must not be asked.
_HEALTH_CHECK = (
    "from urllib.request import ProxyHandler, build_opener; "
    f"build_opener(ProxyHandler({{}})).open('http://127.0.0.1:{_METRICS_PORT}/healthz', timeout=5)"
)

_UNIT = """\
# For systemd, in place of Docker. Put soak.toml, and any .env, in /var/lib/captionbench.
[Unit]
Description=captionbench, measuring live captions
Wants=network-online.target
After=network-online.target
StartLimitIntervalSec=0

[Service]
Type=exec
ExecStart=/usr/bin/env captionbench run soak.toml --metrics-host 127.0.0.1
Environment=PATH=/opt/captionbench/bin:/usr/local/bin:/usr/bin:/bin
Environment=XDG_CACHE_HOME=/var/cache/captionbench
User=captionbench
StateDirectory=captionbench
CacheDirectory=captionbench
WorkingDirectory=/var/lib/captionbench
Restart=always
RestartSec=5
# Only the main process is told to stop, and it has time to score the last words.
KillMode=mixed
TimeoutStopSec=120
NoNewPrivileges=yes
PrivateTmp=yes
ProtectHome=yes
ProtectSystem=strict

[Install]
WantedBy=multi-user.target
"""


class _Readable(yaml.SafeDumper):
    """Writes text of several lines as a block."""

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


def stack_files(budget: Budget, source: str | None) -> dict[str, str]:
    """Each file's text, by relative path. `source` is captionbench's checkout or git URL."""
    structured = {
        "compose.yaml": _compose(source),
        "prometheus/prometheus.yml": {
            "global": {"scrape_interval": _SCRAPE_EVERY, "evaluation_interval": _SCRAPE_EVERY},
            "rule_files": ["rules.yml"],
            "scrape_configs": [
                {
                    "job_name": JOB,
                    "static_configs": [{"targets": [f"soak:{_METRICS_PORT}"]}],
                    "file_sd_configs": [{"files": ["targets.yml"]}],
                }
            ],
        },
        "prometheus/rules.yml": rule_groups(budget),
        "grafana/provisioning/datasources/prometheus.yml": {
            "apiVersion": 1,
            "datasources": [
                {
                    "name": SOURCE_NAME,
                    "uid": SOURCE_UID,
                    "type": "prometheus",
                    "access": "proxy",
                    "url": "http://prometheus:9090",
                    "isDefault": True,
                    "jsonData": {"timeInterval": _SCRAPE_EVERY},
                }
            ],
        },
        "grafana/provisioning/dashboards/captionbench.yml": {
            "apiVersion": 1,
            "providers": [{"name": TAG, "type": "file", "options": {"path": _BOARDS_IN_CONTAINER}}],
        },
    }
    return {
        **{
            path: yaml.dump(content, Dumper=_Readable, sort_keys=False, width=1000)
            for path, content in structured.items()
        },
        **{f"grafana/dashboards/{b.name}.json": board_json(b) for b in boards(budget)},
        "prometheus/targets.yml": _TARGETS,
        "soak.toml": _SOAK,
        "captionbench.service": _UNIT,
    }


def _compose(source: str | None) -> dict[str, Any]:
    fallback = f"-{source.replace('$', '$$')}" if source else "?set it to a captionbench checkout"
    return {
        "name": TAG,
        "services": {
            "soak": {
                "build": {
                    "context": f"${{CAPTIONBENCH_SOURCE:{fallback}}}",
                    "dockerfile_inline": _DOCKERFILE,
                },
                "command": ["run", "soak.toml"],
                "working_dir": "/soak",
                "volumes": [".:/soak", "models:/root/.cache"],
                "extra_hosts": [*_THE_HOST],
                "init": True,
                "restart": "unless-stopped",
                "healthcheck": {
                    "test": ["CMD", "python", "-c", _HEALTH_CHECK],
                    "interval": "30s",
                    "timeout": "10s",
                    "retries": 3,
                    "start_period": "10m",  # a model may have to be downloaded
                },
                "stop_grace_period": "2m",  # to score the last words and write the report
            },
            "prometheus": {
                "image": "prom/prometheus:v2.42.0",
                "ports": ["127.0.0.1:9090:9090"],
                "extra_hosts": [*_THE_HOST],
                "restart": "unless-stopped",
                "volumes": ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"],
            },
            "grafana": {
                "image": f"grafana/grafana:{GRAFANA_VERSION}",
                "ports": ["127.0.0.1:3000:3000"],
                "environment": {
                    "GF_AUTH_ANONYMOUS_ENABLED": "true",
                    "GF_ANALYTICS_REPORTING_ENABLED": "false",
                    "GF_ANALYTICS_CHECK_FOR_UPDATES": "false",
                    "GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES": "false",
                    "GF_PLUGINS_PREINSTALL_DISABLED": "true",
                    "GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED": "true",
                    "GF_NEWS_NEWS_FEED_ENABLED": "false",
                    "GF_SECURITY_DISABLE_GRAVATAR": "true",
                    "GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH": _HOME_BOARD,
                },
                "volumes": [
                    "./grafana/provisioning:/etc/grafana/provisioning:ro",
                    f"./grafana/dashboards:{_BOARDS_IN_CONTAINER}:ro",
                ],
                "restart": "unless-stopped",
                "depends_on": ["prometheus"],
            },
        },
        "volumes": {"models": {}, "prometheus": {}},
    }
