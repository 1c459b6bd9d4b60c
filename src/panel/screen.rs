//! Runs egui and draws its result with the processor. The result is kept, and laid over each frame.

use std::time::Instant;

use egui::{Context, Event, FullOutput, Pos2, RawInput, Rect, Theme, Ui, ViewportId, vec2};
use egui_software_backend::{BufferMutRef, ColorFieldOrder, EguiSoftwareRender};

use super::theme;
use crate::frame::Size;

pub struct Screen {
    pub context: Context,
    renderer: EguiSoftwareRender,
    /// Pixels to a point.
    scale: f32,
    started_at: Instant,
    /// Of what was drawn last.
    size: Option<Size>,
    /// When egui wants to run again though nothing has happened, as for a tooltip.
    wakes_at: Option<Instant>,
}

impl Screen {
    pub fn new(scale: f32) -> Self {
        let context = Context::default();
        context.set_theme(Theme::Dark);
        context.all_styles_mut(theme::apply);
        Self {
            context,
            renderer: EguiSoftwareRender::new(ColorFieldOrder::Bgra),
            scale,
            started_at: Instant::now(),
            size: None,
            wakes_at: None,
        }
    }

    pub fn is_outdated(&self, size: Size) -> bool {
        self.size != Some(size) || self.wakes_at.is_some_and(|moment| moment <= Instant::now())
    }

    pub fn draw(&mut self, events: Vec<Event>, size: Size, mut content: impl FnMut(&mut Ui)) {
        // egui moves the focus once in a pass, and takes only the pointer's last place. So that nothing is lost when
        // events come faster than frames, each key and each click ends a pass.
        let ends_pass =
            |event: &Event| matches!(event, Event::Key { .. } | Event::PointerButton { .. });
        let mut output = FullOutput::default();
        for events in events.split_inclusive(ends_pass).chain([&[][..]]) {
            let input = self.input(events.into(), size);
            output.append(self.context.run_ui(input, &mut content));
        }

        let delay = output
            .viewport_output
            .get(&ViewportId::ROOT)
            .map(|viewport| viewport.repaint_delay);
        self.wakes_at = delay.and_then(|delay| Instant::now().checked_add(delay));
        let shapes = self
            .context
            .tessellate(output.shapes, output.pixels_per_point);
        self.renderer.render_to_canvas(
            size.width,
            size.height,
            &shapes,
            &output.textures_delta,
            output.pixels_per_point,
        );
        self.size = Some(size);
    }

    fn input(&self, events: Vec<Event>, size: Size) -> RawInput {
        let points = vec2(size.width as f32, size.height as f32) / self.scale;
        let held = events.iter().rev().find_map(|event| match event {
            Event::Key { modifiers, .. } => Some(*modifiers),
            _ => None,
        });
        let mut input = RawInput {
            screen_rect: Some(Rect::from_min_size(Pos2::ZERO, points)),
            time: Some(self.started_at.elapsed().as_secs_f64()),
            modifiers: held.unwrap_or_default(),
            events,
            ..RawInput::default()
        };
        input
            .viewports
            .entry(ViewportId::ROOT)
            .or_default()
            .native_pixels_per_point = Some(self.scale);
        input
    }

    /// `pixels` are BGRA, and have the size that was last drawn at.
    pub fn lay_over(&mut self, pixels: &mut [[u8; 4]]) {
        if let Some(size) = self.size.filter(|size| size.pixels() == pixels.len()) {
            self.renderer.blit_canvas_to_buffer(&mut BufferMutRef::new(
                pixels,
                size.width,
                size.height,
            ));
        }
    }
}
