//! The benchmark's results, as rows of JSON and as a table.

use serde::Serialize;

use super::measure::Figures;
use super::sweep::SweepFigures;

#[derive(Serialize)]
pub struct Row {
    pub(super) backend: &'static str,
    pub(super) device: String,
    pub(super) size: String,
    pub(super) format: &'static str,
    pub(super) filter: String,
    #[serde(flatten)]
    pub(super) figures: Figures,
}

/// The title and the column names above the rows of one back end.
fn heading(
    Row {
        backend, device, ..
    }: &Row,
) -> String {
    let floor = if *backend == "cpu" {
        "a memory copy"
    } else {
        "an upload, then a download"
    };
    let columns = format!(
        "{:>10} {:<8} {:<20}{:>9}{:>10}{:>8}{:>9}{:>11}",
        "size", "format", "filter", "ms", "floor ms", "ratio", "fps", "floor fps"
    );
    format!("{backend} ({device}). The floor is {floor} of the same bytes.\n{columns}")
}

fn line(row: &Row) -> String {
    let Row {
        size,
        format,
        filter,
        ..
    } = row;
    let Figures {
        ms,
        floor_ms,
        fps,
        floor_fps,
        ..
    } = row.figures;
    let ratio = ms / floor_ms;
    let mut line = format!(
        "{size:>10} {format:<8} {filter:<20}{ms:>9.3}{floor_ms:>10.3}{ratio:>8.2}{fps:>9.0}{floor_fps:>11.0}"
    );
    if let Some(SweepFigures {
        constant_ms,
        changing_ms,
    }) = row.figures.sweep
    {
        line += &format!("   sweep {changing_ms:.3} ms, constant {constant_ms:.3} ms");
    }
    line
}

/// The rows as text, with a section for each back end.
pub fn table(rows: &[Row]) -> String {
    let mut sections = Vec::new();
    for rows in rows.chunk_by(|a, b| a.backend == b.backend) {
        let mut lines = vec![heading(&rows[0])];
        lines.extend(rows.iter().map(line));
        sections.push(lines.join("\n"));
    }
    sections.join("\n\n")
}
