//! The arithmetic of every op in its plainest form. Back ends must give these bytes.

use std::time::Duration;

use super::matte::{self, CELLS, Refine};
use super::{
    Axis, Depth, HistoryKey, HistoryPlane, Look, Mix, Node, Observer, Op, Plan, Sight, Taps,
    Values, Window, fine,
};
use crate::frame::{Frame, Layout, Rate, Size};

#[derive(Clone)]
struct Plane {
    size: Size,
    depth: Depth,
    samples: Vec<i32>,
}

impl Plane {
    fn from_fn(size: Size, depth: Depth, sample: impl Fn(i32, i32) -> i32) -> Self {
        let samples =
            (0..size.pixels()).map(|i| sample((i % size.width) as i32, (i / size.width) as i32));
        Self {
            size,
            depth,
            samples: samples.collect(),
        }
    }

    /// The fine level of a byte or of a fine sample.
    fn level(&self, x: i32, y: i32) -> i16 {
        match self.depth {
            Depth::Byte => fine::from_byte(self.at(x, y) as u8),
            _ => fine::level(self.at(x, y) as u16),
        }
    }

    /// Positions outside read the edge.
    fn at(&self, x: i32, y: i32) -> i32 {
        let Size { width, height } = self.size;
        self.samples
            [(y.max(0) as usize).min(height - 1) * width + (x.max(0) as usize).min(width - 1)]
    }
}

/// The blur of `fine` at one place, of whatever `level` gives for a place inside a plane of `size`.
fn small_blur(
    size: Size,
    (across, down): (usize, usize),
    (x, y): (i32, i32),
    level: impl Fn(i32, i32) -> i16,
) -> i16 {
    let (across, down) = (across as i32, down as i32);
    let at = |x: i32, y: i32| {
        level(
            x.clamp(0, size.width as i32 - 1),
            y.clamp(0, size.height as i32 - 1),
        )
    };
    let column = |x: i32| fine::blur_down(at(x, y - down), at(x, y), at(x, y + down));
    fine::blur_across(column(x - across), column(x), column(x + across))
}

/// The rounding multiply that x86 calls `pmulhrsw` and Arm `sqrdmulh`.
fn multiply(sample: i32, tap: i16) -> i32 {
    assert!(i16::try_from(sample).is_ok(), "sums must fit 16 bits");
    (sample * i32::from(tap) + (1 << 14)) >> 15
}

fn convolve(source: &Plane, taps: &Taps) -> Plane {
    let columns = Plane::from_fn(source.size, Depth::Wide, |x, y| {
        let pair = |(k, &tap)| multiply((source.at(x, y - k) + source.at(x, y + k)) << 6, tap);
        i32::from(taps.down_bias) + (0..).zip(&taps.down).map(pair).sum::<i32>()
    });
    Plane::from_fn(source.size, Depth::Byte, |x, y| {
        let pair = |(k, &tap)| multiply(columns.at(x - k, y) + columns.at(x + k, y), tap);
        let sides: i32 = (1..).zip(&taps.across[1..]).map(pair).sum();
        (i32::from(Taps::ACROSS_BIAS) + multiply(columns.at(x, y), taps.across[0]) + sides) >> 7
    })
}

fn opacity(refine: Refine, sources: &[&Plane], x: i32, y: i32) -> u8 {
    let (Size { width, height }, (across, down)) = (sources[1].size, refine.subsampling);
    let at = (
        Refine::position(x as usize, width, CELLS.width),
        Refine::position(y as usize, height, CELLS.height),
    );
    let cell = |(i, j): (i32, i32), byte: i32| {
        sources[0].at(
            4 * ((at.0 >> 4) + i).clamp(0, CELLS.width as i32 - 1) + byte,
            (at.1 >> 4) + j,
        )
    };
    if let settled @ (0 | 255) = cell((0, 0), 3) {
        return settled as u8;
    }
    let pixel = [
        sources[1].at(x, y),
        sources[2].at(x >> across, y >> down),
        sources[3].at(x >> across, y >> down),
    ];
    let (mut sum, mut weights) = (0, 0);
    for neighbour in Refine::neighbours() {
        let difference: u32 = (0..3)
            .map(|i| cell(neighbour, i).abs_diff(pixel[i as usize]))
            .sum();
        let likeness = (127u32
            .saturating_sub(difference >> refine.difference_shift)
            .pow(2)
            >> 7)
            + 1;
        let weight = likeness * Refine::nearness(neighbour, (at.0 & 15, at.1 & 15)) as u32;
        (sum, weights) = (sum + weight * cell(neighbour, 3) as u32, weights + weight);
    }
    Refine::opacity(sum, weights)
}

/// What one frame is computed from.
struct Given<'a> {
    input: &'a Frame,
    values: Values,
    time: Duration,
    looks: &'a [Look],
    /// For each of the plan's history planes, what the frame before left, if anything.
    stored: Vec<Option<&'a Plane>>,
    observers: &'a mut [Box<dyn Observer>],
}

fn compute(node: &Node, sources: &[&Plane], given: &mut Given) -> Plane {
    let each = |sample: &dyn Fn(i32, i32) -> i32| Plane::from_fn(node.size, node.depth, sample);
    let copy = |frame: &Frame, plane: usize| {
        let (shape, bytes) = frame.plane(plane);
        each(&|x, y| bytes[y as usize * shape.stride_bytes + x as usize].into())
    };
    let count = sources.len() as i32;
    match &node.op {
        Op::Input(plane) => copy(given.input, *plane),
        Op::Stored(index) => each(&|x, y| given.stored[*index].map_or(0, |stored| stored.at(x, y))),
        Op::Constant(frame, plane) => copy(&frame.0, *plane),
        Op::Supplied(supplier, plane) => copy(&supplier.0.frame_at(given.time).unwrap(), *plane),
        Op::Scene { look } => {
            let Look {
                layout, questions, ..
            } = &given.looks[*look];
            let samples = sources.iter().flat_map(|source| &source.samples);
            let bytes: Vec<u8> = samples.map(|&sample| sample as u8).collect();
            let mut frame = Frame::new(*layout);
            frame.read_from(&mut &bytes[..]).unwrap();
            let planes: Vec<_> = frame.plane_refs().collect();
            let sight = Sight {
                layout: *layout,
                planes: &planes,
                time: given.time,
            };
            let mut cells = Frame::new(Layout::plane(node.size));
            given.observers[*look]
                .observe(sight, questions, &mut cells, &mut given.values)
                .unwrap();
            copy(&cells, 0)
        }
        Op::Smooth { spacing } => each(&|x, y| {
            let blur = small_blur(node.size, (*spacing, *spacing), (x, y), |x, y| {
                sources[0].level(x, y)
            });
            fine::sample(blur, 0).into()
        }),
        Op::Change => each(&|x, y| {
            let difference = |x, y| sources[0].level(x, y) - sources[1].level(x, y);
            let blur = small_blur(
                sources[0].size,
                (Op::CHANGE_SPACING, Op::CHANGE_SPACING),
                (x, 2 * y),
                difference,
            );
            fine::sample(blur.abs(), 0).into()
        }),
        Op::Average(slot) => each(&|x, y| {
            let motion = small_blur(
                sources[2].size,
                (Op::MOTION_SPACING, 1),
                (x, y / 2),
                |x, y| sources[2].level(x, y),
            );
            let noise = given.values.noise(*slot);
            noise
                .average(
                    sources[0].at(x, y) as u8,
                    sources[1].at(x, y) as u16,
                    motion,
                )
                .into()
        }),
        Op::Shrink(band, slot) => each(&|x, y| {
            let detail_at = |x, y| (sources[1].level(x, y) - sources[3].level(x, y)).abs();
            let detail = small_blur(
                node.size,
                (band.spacing, band.spacing),
                (x, y & !1),
                detail_at,
            );
            let in_band = sources[1].level(x, y) - sources[2].level(x, y);
            let sample = band.shrink(
                given.values.noise(*slot),
                sources[0].at(x, y) as u16,
                in_band,
                detail,
            );
            match node.depth {
                Depth::Byte => fine::to_byte(fine::level(sample)).into(),
                _ => sample.into(),
            }
        }),
        Op::Tone { curve, tint } => each(&|x, y| {
            let luma = sources[2].at(x, y) as u8;
            let gain = given.values.curve(*curve).gain_at(luma);
            let tint = given.values.tint(*tint);
            tint.apply(
                sources[0].at(x, y) as u8,
                sources[1].at(x, y) as u16,
                luma,
                gain,
            )
            .into()
        }),
        Op::Refine(refine) => each(&|x, y| opacity(*refine, sources, x, y).into()),
        Op::Weigh => {
            each(&|x, y| matte::weigh(sources[0].at(x, y) as u8, sources[1].at(x, y) as u8).into())
        }
        Op::Normalise => each(&|x, y| {
            let (sum, weights) = (sources[0].at(x, y), sources[1].at(x, y));
            ((256 * sum + 128 + weights / 2) / (weights + 1)).min(255)
        }),
        Op::Blend { rows_apart } => each(&|x, y| {
            let opacity = sources[2].at(x, y * *rows_apart as i32);
            (sources[0].at(x, y) * opacity + sources[1].at(x, y) * (255 - opacity) + 127) / 255
        }),
        Op::Flat(value) => each(&|_, _| (*value).into()),
        Op::Extract { step, offset } => {
            each(&|x, y| sources[0].at(x * *step as i32 + *offset as i32, y))
        }
        Op::Interleave => each(&|x, y| sources[(x % count) as usize].at(x / count, y)),
        Op::Mix(weights) => each(&|x, y| mix(*weights, sources, x, y)),
        Op::FrameMix(slot) => each(&|x, y| mix(given.values.mix(*slot), sources, x, y)),
        Op::Remap(remap) => each(&|x, y| {
            let (x, y) = remap.source(x as usize, y as usize);
            sources[0].at(x as i32, y as i32)
        }),
        Op::Pad { corner, fill } => each(&|x, y| {
            let (x, y, inner) = (x - corner.0 as i32, y - corner.1 as i32, sources[0].size);
            let inside =
                (0..inner.width as i32).contains(&x) && (0..inner.height as i32).contains(&y);
            if inside {
                sources[0].at(x, y)
            } else {
                (*fill).into()
            }
        }),
        Op::Convolve(taps) => convolve(sources[0], taps),
        Op::Kernel { .. } => unreachable!("only OpenCL runs a user's kernel"),
        Op::Resample(axis, table) => {
            let shift = table.shift(sources[0].depth, node.depth);
            resample(node, *axis, sources[0], shift, |result| {
                (table.first[result], table.row(result))
            })
        }
        Op::Zoom(axis, slot) => {
            let shift = Window::phases().shift(sources[0].depth, node.depth);
            resample(node, *axis, sources[0], shift, |result| {
                let (first, phase) = given.values.window(*slot).place(result);
                (first, Window::phases().row(phase))
            })
        }
    }
}

fn mix(mix: Mix, sources: &[&Plane], x: i32, y: i32) -> i32 {
    let sample = |index: usize| sources.get(index).map_or(0, |source| source.at(x, y) as u8);
    mix.apply([0, 1, 2].map(sample)).into()
}

/// `taps_of` gives the position of a result's first tap, and its taps.
fn resample<'a>(
    node: &Node,
    axis: Axis,
    source: &Plane,
    shift: u32,
    taps_of: impl Fn(usize) -> (i32, &'a [i16]),
) -> Plane {
    Plane::from_fn(node.size, node.depth, |x, y| {
        let (first, taps) = taps_of(if axis == Axis::X { x } else { y } as usize);
        let sample = |at| {
            if axis == Axis::X {
                source.at(at, y)
            } else {
                source.at(x, at)
            }
        };
        let sum: i32 = (first..)
            .zip(taps)
            .map(|(at, &tap)| i32::from(tap) * sample(at))
            .sum();
        ((sum + (1 << (shift - 1))) >> shift).clamp(0, node.depth.max())
    })
}

/// Runs frames one after another.
#[derive(Default)]
pub struct Stream {
    history: Vec<(HistoryKey, Plane)>,
    observers: Vec<Box<dyn Observer>>,
    frame_count: u32,
}

impl Stream {
    /// The unpadded bytes of each output's frame.
    pub fn run(&mut self, plan: &Plan, values: &Values, input: &Frame) -> Vec<Vec<u8>> {
        self.observers.truncate(plan.looks.len());
        for look in &plan.looks[self.observers.len()..] {
            self.observers.push(look.new_observer.0());
        }
        let time = Rate::DEFAULT.time_of(1) * self.frame_count;
        self.frame_count += 1;
        let mut values = values.clone();
        let mut stored = Vec::new();
        for plane in &plan.history {
            let found = self.history.iter().find(|(key, _)| *key == plane.key);
            values.0[plane.slot] = HistoryPlane::choice(found.is_some());
            stored.push(found.map(|(_, plane)| plane));
        }

        let mut given = Given {
            input,
            values,
            time,
            looks: &plan.looks,
            stored,
            observers: &mut self.observers,
        };
        let mut planes: Vec<Plane> = Vec::new();
        for node in &plan.nodes {
            let sources: Vec<&Plane> = node.inputs.iter().map(|&id| &planes[id]).collect();
            planes.push(compute(node, &sources, &mut given));
        }

        let kept = |plane: &HistoryPlane| {
            (
                plane.key,
                planes[plan.products[plane.product].planes[0]].clone(),
            )
        };
        self.history = plan.history.iter().map(kept).collect();
        let bytes = |product: usize| {
            let samples = plan.products[product]
                .planes
                .iter()
                .flat_map(|&id| &planes[id].samples);
            samples
                .map(|&sample| u8::try_from(sample).expect("results must fit a byte"))
                .collect()
        };
        plan.deliveries
            .iter()
            .map(|delivery| delivery.map_or_else(|| input.to_vec(), bytes))
            .collect()
    }
}

/// The first frame of a stream, with the plan's own values.
pub fn run(plan: &Plan, input: &Frame) -> Vec<Vec<u8>> {
    Stream::default().run(plan, &plan.values, input)
}
