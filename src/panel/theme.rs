//! The panel's colours and measures. Lengths are in points, which are pixels at a scale of 1.

use egui::style::{HandleShape, ScrollStyle, WidgetVisuals};
use egui::{
    Color32, CornerRadius, FontId, Frame, Margin, Shadow, Stroke, Style, TextStyle, Visuals, vec2,
};

pub const GROUND: Color32 = Color32::from_rgb(22, 24, 30);
pub const CARD: Color32 = Color32::from_rgb(33, 36, 45);
pub const CONTROL: Color32 = Color32::from_rgb(54, 59, 73);
const HOVERED: Color32 = Color32::from_rgb(70, 77, 95);
pub const TEXT: Color32 = Color32::from_rgb(238, 241, 247);
pub const WEAK_TEXT: Color32 = Color32::from_rgb(168, 176, 192);
pub const ACCENT: Color32 = Color32::from_rgb(48, 116, 232);
pub const GREEN: Color32 = Color32::from_rgb(88, 214, 141);
pub const AMBER: Color32 = Color32::from_rgb(255, 190, 80);
pub const RED: Color32 = Color32::from_rgb(255, 122, 112);

pub const SIDEBAR_WIDTH: f32 = 300.0;
pub const TOP_BAR_HEIGHT: f32 = 40.0;
pub const BOTTOM_BAR_HEIGHT: f32 = 48.0;
pub const GAP: f32 = 10.0;
pub const RADIUS: u8 = 7;

/// Around the widget that has the keyboard.
pub fn focus_ring() -> Stroke {
    Stroke::new(1.5_f32, TEXT)
}

pub fn bar() -> Frame {
    Frame::new()
        .fill(GROUND)
        .inner_margin(Margin::symmetric(GAP as i8, 0))
}

pub fn card() -> Frame {
    Frame::new()
        .fill(CARD)
        .corner_radius(RADIUS)
        .inner_margin(Margin::symmetric(GAP as i8, 7))
}

/// For what lies over the picture.
pub fn floating() -> Frame {
    card().stroke(Stroke::new(1.0_f32, CONTROL))
}

fn widget(fill: Color32, outline: Stroke) -> WidgetVisuals {
    WidgetVisuals {
        bg_fill: fill,
        weak_bg_fill: fill,
        bg_stroke: outline,
        corner_radius: CornerRadius::same(RADIUS - 1),
        fg_stroke: Stroke::new(1.5_f32, TEXT),
        expansion: 0.0,
    }
}

pub fn apply(style: &mut Style) {
    style.text_styles = [
        (TextStyle::Small, FontId::proportional(12.0)),
        (TextStyle::Body, FontId::proportional(14.0)),
        (TextStyle::Button, FontId::proportional(14.0)),
        (TextStyle::Heading, FontId::proportional(17.0)),
        (TextStyle::Monospace, FontId::monospace(12.0)),
    ]
    .into();
    style.spacing.item_spacing = vec2(6.0, 6.0);
    style.spacing.button_padding = vec2(10.0, 5.0);
    style.spacing.interact_size.y = 20.0;
    style.spacing.slider_rail_height = 4.0;
    style.spacing.scroll = ScrollStyle::solid();
    style.interaction.selectable_labels = false;
    // Every step of an animation would be drawn by the processor.
    style.animation_time = 0.0;
    style.scroll_animation = egui::style::ScrollAnimation::none();

    let mut visuals = Visuals::dark();
    visuals.widgets.noninteractive = widget(GROUND, Stroke::new(1.0_f32, CONTROL));
    visuals.widgets.inactive = widget(CONTROL, Stroke::NONE);
    visuals.widgets.hovered = widget(HOVERED, Stroke::NONE);
    visuals.widgets.active = widget(HOVERED, focus_ring());
    visuals.widgets.open = widget(HOVERED, Stroke::NONE);
    visuals.selection.bg_fill = ACCENT;
    visuals.selection.stroke = Stroke::new(1.0_f32, TEXT);
    visuals.weak_text_color = Some(WEAK_TEXT);
    visuals.extreme_bg_color = GROUND;
    visuals.window_fill = CARD;
    visuals.window_stroke = Stroke::new(1.0_f32, CONTROL);
    visuals.popup_shadow = Shadow::NONE;
    visuals.window_shadow = Shadow::NONE;
    visuals.slider_trailing_fill = true;
    visuals.handle_shape = HandleShape::Circle;
    style.visuals = visuals;
}
