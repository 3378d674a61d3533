"""The counts, in words."""

from napari_pathseg.core.region import Region
from napari_pathseg.mitosis.hotspot import Hotspot
from napari_pathseg.mitosis.result import MitosisResult

KEYS_HINT = "Click a cell. A accepts it, and R rejects it."


def described(result: MitosisResult, *, is_stale: bool, is_unsaved: bool) -> str:
    """As Qt's rich text, with nothing that the user wrote."""
    tissue = result.tissue
    used = f"{tissue.pixel_size_um:.3g} µm per pixel"
    if is_stale:
        return f"<b>The pixel size has changed. Run again.</b><br>The last run was at {used}."
    lines = _counts(result, result.hotspot) if result.hotspot else ["No tissue was examined."]
    wanted = tissue.tumour or Region.of(None, result.source)
    if tissue.outline.area < 0.999 * wanted.geometry.area:
        lines.append("Only the region of the last run is counted.")
    if tissue.is_partial:
        lines.append("<b>Run again to count the tissue that you added.</b>")
    return "<br>".join([*lines, f"At {used}." + " The review is not saved." * is_unsaved])


def _counts(result: MitosisResult, spot: Hotspot) -> list[str]:
    overall = (
        f"<b>{result.count:,}</b> in {result.tissue_mm2:,.2f} mm² of tissue: "
        f"<b>{result.count_per_mm2:.1f}</b> per mm²"
    )
    if spot.score is None:
        return [
            overall,
            f"No mitotic score: it needs {result.settings.hotspot_mm2:g} mm² of tissue",
        ]
    waiting = f"{spot.unreviewed} to review" if spot.unreviewed else "check all candidates"
    state = f"provisional: {waiting}" if spot.is_provisional else "reviewed"
    return [
        overall,
        f"Hotspot: <b>{spot.count}</b> in {spot.tissue_mm2:.2f} mm², "
        f"<b>{spot.count_per_mm2:.1f}</b> per mm²",
        f"Mitotic score <b>{spot.score}</b>, {state}",
    ]


def after_run(result: MitosisResult, before: MitosisResult | None) -> str:
    if before and before.findings.model != result.findings.model:
        return "This run used another model than the last. Your decisions are kept."
    return KEYS_HINT if result.count else "None were found."
