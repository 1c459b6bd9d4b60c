//! Counts what the library allocates. The counting allocator needs a test program of its own.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use softlens::{Backend, Filter, PixelFormat};

static ALLOCATED_BYTES: AtomicUsize = AtomicUsize::new(0);

struct Counting;

// SAFETY: every call is passed on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATED_BYTES.fetch_add(layout.size(), SeqCst);
        // SAFETY: the caller's promises are those that this call needs.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn bytes_allocated_by(work: impl FnOnce()) -> usize {
    let before = ALLOCATED_BYTES.load(SeqCst);
    work();
    ALLOCATED_BYTES.load(SeqCst) - before
}

#[test]
fn changing_a_value_allocates_nothing_then_or_in_the_next_frame() {
    /// The thread pool's queue grows by a block of about this size now and then, whatever the work is.
    const QUEUE_BLOCK_BYTES: usize = 2048;

    for backend in [Backend::Cpu, Backend::Opencl] {
        let mut filter =
            Filter::new("adjust,zoom", (640, 360), PixelFormat::Yuv420p, backend).unwrap();
        let input = vec![90; filter.output_bytes()];
        let mut output = input.clone();
        // The first frames set up the back end's memory and threads.
        let mut constant = Vec::new();
        for _ in 0..40 {
            constant.push(bytes_allocated_by(|| {
                filter.apply(&input, &mut output).unwrap()
            }));
        }
        let usual = constant[20..].iter().min().unwrap();

        let mut changing = Vec::new();
        for step in 1..=21 {
            let change = || {
                filter
                    .set_value("zoom", 1.0 + f64::from(step) / 10.0)
                    .unwrap();
                filter
                    .set_value("adjust.exposure", f64::from(step) / 20.0)
                    .unwrap();
            };
            assert_eq!(bytes_allocated_by(change), 0);
            changing.push(bytes_allocated_by(|| {
                filter.apply(&input, &mut output).unwrap()
            }));
        }
        changing.sort();
        let median = changing[changing.len() / 2];
        assert!(
            median < usual + QUEUE_BLOCK_BYTES,
            "{backend:?}: {changing:?} against {constant:?}"
        );
    }
}
