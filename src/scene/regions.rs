//! The connected parts of a mask.

use std::ops::Range;

use super::cells::Area;
use crate::plan::matte::{CELLS, Refine};

/// Neighbouring cells of one row.
#[derive(Clone, Debug)]
pub struct Run {
    pub row: usize,
    pub columns: Range<usize>,
}

impl Run {
    /// Its place in a plane of all the cells.
    pub fn cells(&self) -> Range<usize> {
        let start = self.row * CELLS.width;
        start + self.columns.start..start + self.columns.end
    }
}

/// Cells that touch one another, and that the matte would show.
#[derive(Clone, Debug)]
pub struct Region {
    /// From top to bottom.
    pub runs: Vec<Run>,
    pub cell_count: usize,
    pub bounds: Area,
}

impl Region {
    fn new(runs: Vec<Run>) -> Self {
        let area_of = |run: &Run| Area {
            left: run.columns.start as f32,
            top: run.row as f32,
            right: run.columns.end as f32,
            bottom: run.row as f32 + 1.0,
        };
        Self {
            cell_count: runs.iter().map(|run| run.columns.len()).sum(),
            bounds: runs
                .iter()
                .map(area_of)
                .reduce(Area::union)
                .expect("a region has a run"),
            runs,
        }
    }

    pub fn has_point(&self, (x, y): (f32, f32)) -> bool {
        let is_on = |run: &Run| run.row == y as usize && run.columns.contains(&(x as usize));
        self.runs.iter().any(is_on)
    }

    /// How many of its cells pass `test` in `plane`.
    pub fn count<T: Copy>(&self, plane: &[T], test: impl Fn(T) -> bool) -> usize {
        let in_run = |run: &Run| {
            plane[run.cells()]
                .iter()
                .filter(|&&value| test(value))
                .count()
        };
        self.runs.iter().map(in_run).sum()
    }

    pub fn fill<T: Copy>(&self, plane: &mut [T], value: T) {
        self.fill_with_margin(plane, value, 0);
    }

    /// Also fills the cells that are up to `margin` cells away.
    pub fn fill_with_margin<T: Copy>(&self, plane: &mut [T], value: T, margin: usize) {
        let widen = |range: Range<usize>, limit: usize| {
            range.start.saturating_sub(margin)..limit.min(range.end + margin)
        };
        for run in &self.runs {
            let columns = widen(run.columns.clone(), CELLS.width);
            for row in widen(run.row..run.row + 1, CELLS.height) {
                plane[row * CELLS.width..][columns.clone()].fill(value);
            }
        }
    }
}

pub fn bounds_of(regions: &[Region]) -> Option<Area> {
    regions
        .iter()
        .map(|region| region.bounds)
        .reduce(Area::union)
}

pub fn cell_count_of(regions: &[Region]) -> usize {
    regions.iter().map(|region| region.cell_count).sum()
}

/// The regions of a plane of probabilities, largest first.
pub fn find(probabilities: &[u8]) -> Vec<Region> {
    let mut runs: Vec<Run> = Vec::new();
    // For each run, an earlier run of its region, or itself if it is the first.
    let mut links: Vec<usize> = Vec::new();
    let mut runs_above = 0..0;
    for (row, probabilities) in probabilities.chunks_exact(CELLS.width).enumerate() {
        let first_in_row = runs.len();
        for columns in shown_columns(probabilities) {
            let index = runs.len();
            links.push(index);
            for above in runs_above.clone() {
                let other = &runs[above].columns;
                if other.start <= columns.end && columns.start <= other.end {
                    join(&mut links, above, index);
                }
            }
            runs.push(Run { row, columns });
        }
        runs_above = first_in_row..runs.len();
    }

    let mut groups = vec![Vec::new(); runs.len()];
    for (index, run) in runs.into_iter().enumerate() {
        groups[first_of_region(&mut links, index)].push(run);
    }
    groups.retain(|runs| !runs.is_empty());
    let mut regions: Vec<Region> = groups.into_iter().map(Region::new).collect();
    regions.sort_by_key(|region| std::cmp::Reverse(region.cell_count));
    regions
}

fn shown_columns(row: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let is_shown = |&probability: &u8| probability > Refine::ROOM;
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + row[end..].iter().position(is_shown)?;
        end = start
            + row[start..]
                .iter()
                .take_while(|probability| is_shown(probability))
                .count();
        Some(start..end)
    })
}

fn first_of_region(links: &mut [usize], mut run: usize) -> usize {
    while links[run] != run {
        // Skipping a link on the way keeps later searches short.
        links[run] = links[links[run]];
        run = links[run];
    }
    run
}

fn join(links: &mut [usize], one: usize, other: usize) {
    let one = first_of_region(links, one);
    let other = first_of_region(links, other);
    links[one.max(other)] = one.min(other);
}

#[cfg(test)]
mod tests {
    use super::super::cells::CELL_COUNT;
    use super::*;

    #[test]
    fn two_arms_that_meet_lower_down_are_one_region() {
        let mut plane = vec![0; CELL_COUNT];
        let mut paint = |rows: Range<usize>, columns: Range<usize>| {
            for row in rows {
                plane[row * CELLS.width..][columns.clone()].fill(255);
            }
        };
        paint(0..10, 0..2);
        paint(4..10, 20..22);
        paint(10..12, 0..22);
        paint(143..144, 250..256);

        let regions = find(&plane);
        assert_eq!(
            regions
                .iter()
                .map(|region| region.cell_count)
                .collect::<Vec<_>>(),
            [76, 6]
        );
        assert_eq!(
            regions[0].bounds,
            Area {
                left: 0.0,
                top: 0.0,
                right: 22.0,
                bottom: 12.0
            }
        );
        assert!(regions[0].has_point((21.5, 5.0)) && !regions[0].has_point((10.0, 5.0)));
    }
}
