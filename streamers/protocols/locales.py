"""A language with its region, for the vendors that take no language without one."""

from collections.abc import Mapping

from captionbench.harness.endpoint import EndpointSpec
from captionbench.harness.errors import InputError
from captionbench.harness.reference import bare_language

_USUAL = """
    af-ZA ar-SA bg-BG bn-IN ca-ES cs-CZ cy-GB da-DK de-DE el-GR en-US es-ES et-EE eu-ES fa-IR fi-FI
    fr-FR gl-ES gu-IN he-IL hi-IN hr-HR hu-HU id-ID is-IS it-IT ja-JP kn-IN ko-KR lt-LT lv-LV ml-IN
    mr-IN ms-MY nb-NO nl-NL no-NO pl-PL pt-BR ro-RO ru-RU sk-SK sl-SI sr-RS sv-SE sw-KE ta-IN te-IN
    th-TH tr-TR uk-UA ur-IN vi-VN zh-CN zu-ZA
"""
_USUAL_LOCALES = {bare_language(locale): locale for locale in _USUAL.split()}


def locale_of(spec: EndpointSpec, own: Mapping[str, str]) -> str:
    """`own` has the vendor's names for locales that it writes in its own way."""
    language, *rest = spec.language.replace("_", "-").split("-")
    parts = [language.lower(), *(p.upper() if len(p) == 2 else p.title() for p in rest)]
    locale = "-".join(parts) if rest else _USUAL_LOCALES.get(language.lower())
    if not locale:
        raise InputError(
            f"{spec.label}: {spec.name} needs a region with the language {spec.language}; "
            f"give its code, as in --option language={language.lower()}-XX"
        )
    return own.get(locale, locale)
