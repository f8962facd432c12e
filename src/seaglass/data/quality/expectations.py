"""Running the rules as Great Expectations suites, one a table."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import great_expectations as gx
import pandas as pd
from great_expectations.core import ExpectationValidationResult
from great_expectations.core.expectation_validation_result import (
    ExpectationSuiteValidationResultSchema,
)
from great_expectations.data_context import AbstractDataContext
from great_expectations.data_context.types.base import (
    DataContextConfig,
    InMemoryStoreBackendDefaults,
    ProgressBarsConfig,
)
from great_expectations.exceptions import ExpectationNotFoundError
from great_expectations.expectations.expectation import Expectation
from great_expectations.expectations.registry import get_expectation_impl

from seaglass.data.findings import MAX_EXAMPLES, Finding
from seaglass.data.quality.frames import tables
from seaglass.data.quality.rules import Rule
from seaglass.data.snapshot import Snapshot
from seaglass.errors import InputError, SeaglassError

_LOOKALIKES = str.maketrans("<>\"'", "\u2039\u203a\u201d\u2019")
_RESULT_FORMAT = {"result_format": "SUMMARY", "partial_unexpected_count": MAX_EXAMPLES}


def check_snapshot(snapshot: Snapshot, rules: Sequence[Rule], docs: Path) -> list[Finding]:
    """A finding for each rule that fails; one that cannot run is an error. Writes the Data Docs."""
    context = _context(docs)
    source = context.data_sources.add_pandas("snapshot")
    frames = tables(snapshot)
    findings: list[Finding] = []
    for name in dict.fromkeys(rule.table for rule in rules):
        own = [rule for rule in rules if rule.table == name]
        suite = context.suites.add(gx.ExpectationSuite(name, list(map(_expectation, own))))
        data = source.add_dataframe_asset(name).add_batch_definition_whole_dataframe(name)
        definition = gx.ValidationDefinition(name=name, data=data, suite=suite)
        outcomes = context.validation_definitions.add(definition).run(
            batch_parameters={"dataframe": frames[name].reset_index(drop=True)},
            result_format=_RESULT_FORMAT,
        )
        by_code = {
            outcome.expectation_config.meta["code"]: outcome
            for outcome in outcomes.results
            if outcome.expectation_config and outcome.expectation_config.meta
        }
        findings += filter(
            None, (_finding(rule, by_code.get(rule.code), frames[name]) for rule in own)
        )
    _build_docs(context)
    return findings


def _context(docs: Path) -> AbstractDataContext:
    site = {
        "class_name": "SiteBuilder",
        "show_how_to_buttons": False,
        "store_backend": {"class_name": "TupleFilesystemStoreBackend", "base_directory": str(docs)},
        # The pages of results show the expectations too.
        "site_section_builders": {"expectations": "None", "profiling": "None"},
        "site_index_builder": {"class_name": "DefaultSiteIndexBuilder"},
    }
    config = DataContextConfig(
        store_backend_defaults=InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        data_docs_sites={"docs": site},
        progress_bars=ProgressBarsConfig(globally=False),
        analytics_enabled=False,
    )
    return gx.get_context(config, mode="ephemeral")


def _build_docs(context: AbstractDataContext) -> None:
    """Data Docs put observed values into the page unescaped, so markup is made harmless first."""
    results = context.validation_results_store
    for key in results.list_keys():
        stored = results.get(key)
        assert stored is not None
        content = stored.to_json_dict()
        harmless = content | {"results": _without_markup(content["results"])}
        results.set(key, ExpectationSuiteValidationResultSchema().load(harmless))
    context.build_data_docs()


def _without_markup(value: Any) -> Any:
    if isinstance(value, dict):
        return {_without_markup(key): _without_markup(own) for key, own in value.items()}
    if isinstance(value, list):
        return list(map(_without_markup, value))
    return value.translate(_LOOKALIKES) if isinstance(value, str) else value


def _expectation(rule: Rule) -> Expectation:
    try:
        return get_expectation_impl(rule.type)(**rule.kwargs, meta={"code": rule.code})
    except ExpectationNotFoundError as error:
        raise InputError(f"data.expectations: Great Expectations has no {rule.type}.") from error
    except (ValueError, TypeError) as error:
        problem = " ".join(str(error).split())
        raise InputError(f"data.expectations: {rule.type}: {problem}") from error


def _finding(
    rule: Rule, outcome: ExpectationValidationResult | None, table: pd.DataFrame
) -> Finding | None:
    if outcome is None or not (outcome.success or outcome.result):
        causes = outcome.exception_info.values() if outcome else ()
        cause = next((own["exception_message"] for own in causes if hasattr(own, "keys")), "")
        raise (InputError if rule.from_recipe else SeaglassError)(
            f"The expectation {rule.type} could not run on the table {rule.table}, "
            f"whose columns are {', '.join(table.columns)}. {cause}"
        )
    on_no_rows = rule.from_recipe and table.empty
    if outcome.success and not on_no_rows:
        return None
    rows = table.iloc[outcome.result.get("partial_unexpected_index_list", [])]
    observed = outcome.result.get("observed_value") if rule.from_recipe else None
    return Finding(
        code=rule.code,
        severity=rule.severity,
        count=outcome.result.get("unexpected_count", 1),
        message=rule.message
        + (
            ", which has no rows"
            if on_no_rows
            else ""
            if observed is None
            else f": it is {observed}"
        ),
        examples=list(map(str, rows.index)),
        images=[[digest] for digest in rows.get("digest", ())],
    )
