//! Bar and line charts as inline SVG, each with a table of the same numbers.
//!
//! Places are percentages of the drawing, so a chart fills any width while its text keeps its size.

use askama::Template;
use askama::filters::HtmlSafe;

use super::scale::{Scale, Unit};
use crate::billing::report::without_noise;

const MAX_LABELS: usize = 6;
/// Bars are capped at this percentage, so that a single one does not fill the chart.
const MAX_BAR_WIDTH: f64 = 9.0;
/// Bars are at least this percentage high, so that a small value still shows.
const MIN_BAR_HEIGHT: f64 = 0.6;

/// What a chart is to show.
pub(super) struct Plot {
    pub(super) title: String,
    pub(super) unit: Unit,
    /// What a slot is, such as `Day`.
    pub(super) across: &'static str,
    pub(super) slots: Vec<ChartSlot>,
    /// Later ones are drawn in front.
    pub(super) series: Vec<Series>,
}

#[derive(Clone, Default)]
pub(super) struct ChartSlot {
    /// For the axis.
    pub(super) short: String,
    pub(super) name: String,
    pub(super) note: String,
    pub(super) is_fold: bool,
    pub(super) is_recall: bool,
}

pub(super) struct Series {
    pub(super) name: &'static str,
    pub(super) class: &'static str,
    /// One for each slot.
    pub(super) values: Vec<f64>,
}

#[derive(Template)]
#[template(path = "chart.html", config = "src/api/dashboard/askama.toml")]
pub(super) struct Chart {
    title: String,
    across: &'static str,
    /// Classes and names.
    legend: Vec<(&'static str, &'static str)>,
    headings: Vec<&'static str>,
    marks: Vec<(f64, String)>,
    labels: Vec<(f64, String)>,
    zero: f64,
    columns: Vec<ChartColumn>,
    lines: Vec<ChartLine>,
    has_notes: bool,
}

impl HtmlSafe for Chart {}

struct ChartColumn {
    slot: ChartSlot,
    left: f64,
    width: f64,
    values: Vec<String>,
    tip: String,
    bars: Vec<Bar>,
    dots: Vec<Dot>,
}

struct Bar {
    class: &'static str,
    left: f64,
    top: f64,
    width: f64,
    height: f64,
}

struct Dot {
    class: &'static str,
    x: f64,
    y: f64,
    radius: u8,
}

struct ChartLine {
    class: &'static str,
    points: String,
    /// The same, closed along zero.
    area: String,
}

impl Plot {
    pub(super) fn bars(self) -> Chart {
        let (scale, mut chart) = self.frame();
        for (layer, series) in self.series.iter().enumerate() {
            for (column, &value) in
                chart.columns.iter_mut().zip(&series.values).filter(|(_, v)| without_noise(**v) != 0.0)
            {
                // Each layer is narrower, so that a taller one in front hides nothing.
                let width = (0.78 * column.width).min(MAX_BAR_WIDTH) * 0.62f64.powi(layer as i32);
                let height = (scale.depth(value) - chart.zero).abs().max(MIN_BAR_HEIGHT);
                let (class, top) = if value < 0.0 { ("lost", chart.zero) } else { (series.class, chart.zero - height) };
                column.bars.push(Bar { class, left: column.left + (column.width - width) / 2.0, top, width, height });
            }
        }
        if chart.columns.iter().flat_map(|column| &column.bars).any(|bar| bar.class == "lost") {
            chart.legend.push(("lost", "Cost more"));
        }
        chart
    }

    pub(super) fn lines(self) -> Chart {
        let (scale, mut chart) = self.frame();
        for (layer, series) in self.series.iter().enumerate() {
            let mut points = Vec::new();
            for (column, &value) in chart.columns.iter_mut().zip(&series.values) {
                let (x, y) = (column.left + column.width / 2.0, scale.depth(value));
                let (slot, is_front) = (&column.slot, layer + 1 == self.series.len());
                let dots = [
                    (true, series.class, 2),
                    (is_front && slot.is_recall, "recall", 7),
                    (is_front && slot.is_fold, "fold", 4),
                ];
                column.dots.extend(dots.into_iter().filter(|dot| dot.0).map(|(_, class, radius)| Dot {
                    class,
                    x,
                    y,
                    radius,
                }));
                points.push(format!("{x:.2},{y:.2}"));
            }
            let (points, inset) = (points.join(" "), self.slot_width() / 2.0);
            let area = format!("{inset:.2},{0:.2} {points} {1:.2},{0:.2}", chart.zero, 100.0 - inset);
            chart.lines.push(ChartLine { class: series.class, points, area });
        }
        chart.legend.extend(self.slots.iter().any(|slot| slot.is_fold).then_some(("fold", "Fold")));
        chart.legend.extend(self.slots.iter().any(|slot| slot.is_recall).then_some(("recall", "Recall")));
        chart
    }

    fn slot_width(&self) -> f64 {
        100.0 / self.slots.len().max(1) as f64
    }

    /// The axes and the table, with nothing drawn yet.
    fn frame(&self) -> (Scale, Chart) {
        let scale = Scale::fitting(self.unit, self.series.iter().flat_map(|series| series.values.iter().copied()));
        let (width, every) = (self.slot_width(), self.slots.len().div_ceil(MAX_LABELS).max(1));
        let labels = self.slots.iter().enumerate().step_by(every);
        let chart = Chart {
            title: self.title.clone(),
            across: self.across,
            legend: self.series.iter().map(|series| (series.class, series.name)).collect(),
            headings: self.series.iter().map(|series| series.name).collect(),
            marks: scale.marks().collect(),
            labels: labels.map(|(at, slot)| ((at as f64 + 0.5) * width, slot.short.clone())).collect(),
            zero: scale.depth(0.0),
            columns: self.slots.iter().enumerate().map(|(at, slot)| self.column(at, slot)).collect(),
            lines: Vec::new(),
            has_notes: self.slots.iter().any(|slot| !slot.note.is_empty()),
        };
        (scale, chart)
    }

    fn column(&self, at: usize, slot: &ChartSlot) -> ChartColumn {
        let value = |series: &Series| self.unit.exact(series.values.get(at).copied().unwrap_or_default());
        let lines: String = self.series.iter().map(|series| format!("{}: {}\n", series.name, value(series))).collect();
        ChartColumn {
            slot: slot.clone(),
            left: at as f64 * self.slot_width(),
            width: self.slot_width(),
            values: self.series.iter().map(value).collect(),
            tip: format!("{}\n{lines}{}", slot.name, slot.note).trim_end().to_owned(),
            bars: Vec::new(),
            dots: Vec::new(),
        }
    }
}
