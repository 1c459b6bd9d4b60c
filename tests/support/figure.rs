//! A drawn head and shoulders. The person model takes it for a person, but it has no face.

const WIDTH: usize = 320;
const HEIGHT: usize = 180;
/// The number of a pixel well inside the figure.
pub const CHEST: usize = 150 * WIDTH + 160;

fn colour_at(x: f64, y: f64) -> [u8; 3] {
    let is_in_oval = |middle_y: f64, half_width: f64, half_height: f64| {
        ((x - 160.0) / half_width).hypot((y - middle_y) / half_height) < 1.0
    };
    let is_neck = (x - 160.0).abs() < 12.0 && y > 90.0 && y < 116.0;
    if is_in_oval(68.0, 25.0, 32.0) || is_neck {
        [215, 160, 130]
    } else if is_in_oval(58.0, 30.0, 36.0) {
        [50, 35, 25]
    } else if is_in_oval(180.0, 75.0, 72.0) {
        [40, 60, 130]
    } else {
        [200, 205, 200]
    }
}

/// A frame of 320x180.
pub fn rgb() -> Vec<u8> {
    (0..WIDTH * HEIGHT)
        .flat_map(|at| colour_at((at % WIDTH) as f64, (at / WIDTH) as f64))
        .collect()
}
