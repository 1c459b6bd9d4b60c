//! Looks for the faces of a region.
//!
//! The face model finds only faces that are large in its picture. So it is shown squares that hang from the
//! region's highest points, first large ones and then smaller.

use super::cells::{Area, CellShape};
use super::finder::{Face, Finder, Side};
use super::regions::Region;
use crate::error::Result;

/// The sides of the squares, as shares of the region's longer side.
const SQUARE_SIDES: [f32; 3] = [1.1, 0.55, 0.28];
const MAX_SQUARES_OF_A_SIZE: usize = 3;
/// A square reaches this share of its side above its point.
const ROOM_ABOVE: f32 = 0.1;
/// It stands for the points within this share of its side, to the left and right.
const REACH: f32 = 0.35;
/// A head lies no lower than this share of the region's height.
const LOWEST_HEAD: f32 = 0.45;

/// Furniture often gets a score above 0. It seldom gets this in a second look, up close and mirrored.
const SURE_SCORE: f32 = 1.1;
/// The square of that look is so many faces wide.
const CLOSE_LOOK_FACES: f32 = 2.6;
/// On a region that is known to be people, a face with this score needs no second look.
const LIKELY_SCORE: f32 = 0.4;

/// Keeps the best guess for each face.
pub fn best_of_each(mut guesses: Vec<Face>) -> Vec<Face> {
    guesses.sort_by(|a, b| b.score.total_cmp(&a.score));
    let mut faces: Vec<Face> = Vec::new();
    for guess in guesses {
        if !faces.iter().any(|face| is_same_face(face, &guess)) {
            faces.push(guess);
        }
    }
    faces
}

pub fn is_same_face(one: &Face, other: &Face) -> bool {
    one.area.has_point(other.area.middle()) || other.area.has_point(one.area.middle())
}

/// Whether `face` lies straight below `other`, where a print on their shirt would.
pub fn is_on_body_of(face: &Face, other: &Face) -> bool {
    let (x, y) = face.area.middle();
    let (other_x, other_y) = other.area.middle();
    (x - other_x).abs() < other.area.width() && y - other_y > other.area.height()
}

/// Whether the region has a face that holds up under a second look.
pub fn has_sure_face(finder: &mut dyn Finder, region: &Region, shape: CellShape) -> Result<bool> {
    for side in SQUARE_SIDES {
        for square in squares(region, shape, side) {
            for face in faces_on(finder, region, square)? {
                let side = (CLOSE_LOOK_FACES * face.area.height()).min(shape.largest_square());
                let close = shape.square(face.area.middle(), side).moved_inside();
                let second_look = finder.find_faces(close, Side::Mirrored)?;
                if second_look
                    .iter()
                    .any(|again| again.score >= SURE_SCORE && is_same_face(again, &face))
                {
                    return Ok(true);
                }
            }
        }
    }
    Ok(false)
}

/// The faces of a region that is known to be people.
pub fn all_faces(finder: &mut dyn Finder, region: &Region, shape: CellShape) -> Result<Vec<Face>> {
    let mut faces = Vec::new();
    for side in SQUARE_SIDES {
        for square in squares(region, shape, side) {
            faces.extend(faces_on(finder, region, square)?);
        }
        faces.retain(|face| face.score >= LIKELY_SCORE);
        if !faces.is_empty() {
            break;
        }
    }
    Ok(best_of_each(faces))
}

fn faces_on(finder: &mut dyn Finder, region: &Region, square: Area) -> Result<Vec<Face>> {
    let mut faces = finder.find_faces(square, Side::AsItIs)?;
    faces.retain(|face| region.has_point(face.area.middle()));
    Ok(faces)
}

/// Squares that hang from the region's highest points.
fn squares(region: &Region, shape: CellShape, side_share: f32) -> Vec<Area> {
    let side = side_share * shape.longer_side(region.bounds);
    let side = side.min(shape.largest_square());
    let lowest = region.bounds.top + LOWEST_HEAD * region.bounds.height();
    let reach = REACH * shape.columns(side);

    let mut points: Vec<(f32, f32)> = Vec::new();
    for run in region
        .runs
        .iter()
        .take_while(|run| run.row as f32 <= lowest)
    {
        let x = (run.columns.start + run.columns.end) as f32 / 2.0;
        let is_new = points
            .iter()
            .all(|(known_x, _)| (known_x - x).abs() > reach);
        if is_new && points.len() < MAX_SQUARES_OF_A_SIZE {
            points.push((x, run.row as f32));
        }
    }
    let mut squares = Vec::new();
    for (x, top) in points {
        let square = shape
            .square((x, top + (0.5 - ROOM_ABOVE) * side), side)
            .moved_inside();
        if !squares.contains(&square) {
            squares.push(square);
        }
    }
    squares
}
