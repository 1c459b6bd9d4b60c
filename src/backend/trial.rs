//! How `auto` finds out whether the GPU pays: it times the same work on both back ends. This calls no driver.

use std::collections::VecDeque;
use std::time::Duration;

use crate::frame::Layout;
use crate::plan::Plan;

/// Each back end is judged by so many of its latest frames.
const JUDGED_FRAMES: usize = 15;
/// A back end's first frames also pay for its memory and its programs.
const WARM_UP_FRAMES: usize = 2;
/// A GPU whose quickest of so many frames takes twice the CPU's usual time is not tried any longer.
const HOPELESS_FRAMES: usize = 3;

/// What one frame took.
#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub delay: Duration,
    /// Of all threads.
    pub cpu_time: Duration,
}

/// Plans that differ only in their numbers are the same work.
#[derive(Clone, Copy, PartialEq)]
pub struct Workload {
    input: Layout,
    node_count: usize,
}

impl Workload {
    pub fn of(plan: &Plan) -> Self {
        Self {
            input: plan.input,
            node_count: plan.nodes.len(),
        }
    }
}

#[derive(Default)]
struct Costs {
    frame_count: usize,
    latest: VecDeque<Cost>,
}

impl Costs {
    fn add(&mut self, cost: Cost) {
        self.frame_count += 1;
        if self.frame_count > WARM_UP_FRAMES {
            self.latest.push_back(cost);
        }
        if self.latest.len() > JUDGED_FRAMES {
            self.latest.pop_front();
        }
    }

    fn is_complete(&self) -> bool {
        self.latest.len() == JUDGED_FRAMES
    }

    fn median_delay(&self) -> Duration {
        let mut delays: Vec<Duration> = self.latest.iter().map(|cost| cost.delay).collect();
        delays.sort();
        delays[delays.len() / 2]
    }

    /// The delay times the CPU time, so that a share saved of either counts the same.
    fn burden(&self) -> f64 {
        let delay = self.median_delay();
        let cpu_time = self
            .latest
            .iter()
            .map(|cost| cost.cpu_time)
            .sum::<Duration>()
            / self.latest.len() as u32;
        // Some systems count CPU time in steps that are longer than a frame.
        delay.as_secs_f64() * cpu_time.max(delay).as_secs_f64()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    /// The CPU has not been timed yet.
    Open,
    TryGpu,
    Gpu,
    Cpu,
}

pub struct Trial {
    workload: Option<Workload>,
    on_cpu: Costs,
    on_gpu: Costs,
    verdict: Verdict,
}

impl Trial {
    pub fn new() -> Self {
        Self {
            workload: None,
            on_cpu: Costs::default(),
            on_gpu: Costs::default(),
            verdict: Verdict::Open,
        }
    }

    pub fn verdict(&self) -> Verdict {
        self.verdict
    }

    pub fn note_frame(&mut self, workload: Workload, was_on_gpu: bool, cost: Cost) {
        // A GPU that has won is kept, because a slow processor would drop frames while it was timed again.
        if self.verdict == Verdict::Gpu {
            return;
        }
        if self.workload != Some(workload) {
            *self = Self::new();
            self.workload = Some(workload);
        }
        match (self.verdict, was_on_gpu) {
            (Verdict::Open | Verdict::TryGpu, false) => {
                self.on_cpu.add(cost);
                if self.on_cpu.is_complete() {
                    self.verdict = Verdict::TryGpu;
                }
            }
            (Verdict::TryGpu, true) => {
                self.on_gpu.add(cost);
                self.verdict = self.judge();
            }
            _ => {}
        }
    }

    fn judge(&self) -> Verdict {
        let far_slower = 2 * self.on_cpu.median_delay();
        let tried = &self.on_gpu.latest;
        if tried.len() >= HOPELESS_FRAMES && tried.iter().all(|cost| cost.delay > far_slower) {
            Verdict::Cpu
        } else if !self.on_gpu.is_complete() {
            Verdict::TryGpu
        } else if self.on_gpu.burden() < self.on_cpu.burden() {
            Verdict::Gpu
        } else {
            Verdict::Cpu
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::frame::Size;

    fn workload(node_count: usize) -> Workload {
        let input = Layout::plane(Size::DEFAULT);
        Workload { input, node_count }
    }

    /// Runs frames of these delays and CPU times, in milliseconds, and gives the number that the GPU got.
    fn settle(trial: &mut Trial, work: Workload, on_cpu: [u64; 2], on_gpu: [u64; 2]) -> usize {
        let mut gpu_frames = 0;
        for _ in 0..100 {
            let is_on_gpu = matches!(trial.verdict(), Verdict::TryGpu | Verdict::Gpu);
            let [delay, cpu_time] =
                if is_on_gpu { on_gpu } else { on_cpu }.map(Duration::from_millis);
            trial.note_frame(work, is_on_gpu, Cost { delay, cpu_time });
            gpu_frames += usize::from(is_on_gpu);
        }
        gpu_frames
    }

    #[test]
    fn the_back_end_with_the_better_delay_and_cpu_time_wins() {
        for (on_cpu, on_gpu, verdict, gpu_frames) in [
            ([8, 12], [4, 4], Verdict::Gpu, 83),
            ([8, 30], [9, 9], Verdict::Gpu, 83),
            ([8, 8], [7, 20], Verdict::Cpu, 17),
            ([1, 0], [2, 0], Verdict::Cpu, 17),
            ([8, 8], [200, 200], Verdict::Cpu, 5),
        ] {
            let mut trial = Trial::new();
            let tried = settle(&mut trial, workload(1), on_cpu, on_gpu);
            assert_eq!(
                (trial.verdict(), tried),
                (verdict, gpu_frames),
                "{on_cpu:?} against {on_gpu:?}"
            );
        }
    }

    #[test]
    fn a_gpu_that_has_lost_is_tried_again_for_other_work() {
        let mut trial = Trial::new();
        settle(&mut trial, workload(1), [1, 1], [3, 3]);
        assert_eq!(settle(&mut trial, workload(1), [9, 9], [3, 3]), 0);
        settle(&mut trial, workload(2), [9, 9], [3, 3]);
        assert_eq!(trial.verdict(), Verdict::Gpu);
    }
}
