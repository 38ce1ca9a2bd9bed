//! Words an edit for the model. The same edit and history always give the same text.

mod brief;
mod entry;
mod headings;
mod page;
mod splice;

pub(super) use brief::FRAME_TOKENS;
pub(super) use headings::part_tokens;
pub(super) use splice::RenderedEdit;
