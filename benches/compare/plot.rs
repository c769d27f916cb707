//! The selection pass's times as a bar chart.

use crate::pass::Timing;
use anyhow::Result;
use plotters::{
    prelude::*,
    style::text_anchor::{HPos, Pos, VPos},
};
use std::path::Path;

const OURS: RGBColor = RGBColor(0x1b, 0x6c, 0xb5);
const LLVM: RGBColor = RGBColor(0xb4, 0xb4, 0xb4);

pub fn draw(path: &Path, timings: &[Timing]) -> Result<()> {
    let height = 110 + 40 * u32::try_from(timings.len())?;
    let canvas = SVGBackend::new(path, (760, height)).into_drawing_area();
    canvas.fill(&WHITE)?;
    let longest = timings.iter().map(|timing| timing.llvm.max(timing.ours)).fold(0.0, f64::max);
    let mut chart = ChartBuilder::on(&canvas)
        .caption("Instruction selection, one thread", ("sans-serif", 22))
        .margin(12)
        .margin_left(170)
        .x_label_area_size(44)
        .build_cartesian_2d(0.0..longest * 1.2, -(timings.len() as f64)..0.0)?;
    chart
        .configure_mesh()
        .disable_mesh()
        .label_style(("sans-serif", 15))
        .x_label_formatter(&|nanoseconds| format!("{nanoseconds:.0}"))
        .x_desc("nanoseconds per instruction (less is better)")
        .draw()?;

    let style = |side| TextStyle::from(("sans-serif", 15)).pos(Pos::new(side, VPos::Center));
    for (row, Timing { name, ours, llvm }) in timings.iter().enumerate() {
        let middle = -0.5 - row as f64;
        let (x, y) = chart.backend_coord(&(0.0, middle));
        canvas.draw(&Text::new(name.as_str(), (x - 8, y), style(HPos::Right)))?;
        for (value, colour, offset, label) in [
            (*llvm, LLVM, 0.4, format!("LLVM 22: {llvm:.0}")),
            (*ours, OURS, -0.4, format!("gisel: {ours:.0} ({:.1}x as fast)", llvm / ours)),
        ] {
            let corners = [(0.0, middle), (value, middle + offset)];
            chart.draw_series([Rectangle::new(corners, colour.filled())])?;
            let (x, y) = chart.backend_coord(&(value, middle + offset / 2.0));
            canvas.draw(&Text::new(label, (x + 6, y), style(HPos::Left)))?;
        }
    }
    Ok(canvas.present()?)
}
