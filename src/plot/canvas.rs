//! A drawing surface that becomes a PNG, SVG or PDF file. The font is built in and text is turned
//! into outlines, so neither writing nor viewing a figure needs fonts.

use std::path::Path;

use anyhow::{Context, Result, bail};
use base64::Engine;
use resvg::tiny_skia::{IntSize, Pixmap, PixmapPaint, Transform};
use resvg::usvg;

use super::colour::{CellFill, Rgb};
use super::pdf;

/// Pixels in a PNG for each unit of the layout.
pub const PIXELS_PER_UNIT: f64 = 2.0;
/// A unit of the layout is SVG's pixel.
pub const UNITS_PER_INCH: f64 = 96.0;
pub const INK: Rgb = Rgb([0x22, 0x22, 0x22]);
pub const FAINT_INK: Rgb = Rgb([0x5a, 0x5a, 0x5a]);
/// The size of tick labels and legends.
pub const SMALL: f64 = 12.0;
/// The size of axis labels and panel titles.
pub const MEDIUM: f64 = 13.5;
const LARGE: f64 = 16.0;
/// How far a title shrinks to fit.
const MIN_TEXT_SCALE: f64 = 0.75;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImageFormat {
    Png,
    Svg,
    Pdf,
}

impl ImageFormat {
    /// The format that a file's extension asks for.
    pub fn of(path: &Path) -> Result<Self> {
        match path.extension() {
            Some(extension) if extension.eq_ignore_ascii_case("png") => Ok(Self::Png),
            Some(extension) if extension.eq_ignore_ascii_case("svg") => Ok(Self::Svg),
            Some(extension) if extension.eq_ignore_ascii_case("pdf") => Ok(Self::Pdf),
            _ => bail!("{}: a picture's name must end in .png, .svg or .pdf", path.display()),
        }
    }

    /// The pixels of its images in a unit of the layout. Print asks for 300 an inch or more.
    pub fn density(self) -> f64 {
        if self == Self::Pdf { 2.0 * PIXELS_PER_UNIT } else { PIXELS_PER_UNIT }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Rect {
    pub left: f64,
    pub top: f64,
    pub width: f64,
    pub height: f64,
}

impl Rect {
    /// Rounded to whole units, so that an image inside it falls on whole pixels.
    pub fn new(left: f64, top: f64, width: f64, height: f64) -> Self {
        Self { left: left.round(), top: top.round(), width: width.round(), height: height.round() }
    }

    pub fn right(&self) -> f64 {
        self.left + self.width
    }

    pub fn bottom(&self) -> f64 {
        self.top + self.height
    }

    /// The point at these fractions of the width and height, from the top left.
    pub fn at(&self, (across, down): (f64, f64)) -> (f64, f64) {
        (self.left + across * self.width, self.top + down * self.height)
    }

    pub fn corners(&self) -> Vec<(f64, f64)> {
        self.all_at([(0.0, 0.0), (1.0, 0.0), (1.0, 1.0), (0.0, 1.0)])
    }

    pub fn all_at(&self, fractions: impl IntoIterator<Item = (f64, f64)>) -> Vec<(f64, f64)> {
        fractions.into_iter().map(|fraction| self.at(fraction)).collect()
    }
}

/// Opaque pixels, row by row from the top.
pub struct Bitmap(Pixmap);

impl Bitmap {
    pub fn from_fn(
        width: usize,
        height: usize,
        colour: impl Fn(usize, usize) -> Rgb,
    ) -> Result<Self> {
        let mut bytes = Vec::with_capacity(4 * width * height);
        for row in 0..height {
            for column in 0..width {
                let Rgb([red, green, blue]) = colour(column, row);
                bytes.extend([red, green, blue, u8::MAX]);
            }
        }
        IntSize::from_wh(width as u32, height as u32)
            .and_then(|size| Pixmap::from_vec(bytes, size))
            .map(Self)
            .with_context(|| format!("cannot make an image of {width} by {height} pixels"))
    }

    pub fn png(&self) -> Result<Vec<u8>> {
        Ok(self.0.encode_png()?)
    }

    pub(super) fn size(&self) -> (u32, u32) {
        (self.0.width(), self.0.height())
    }

    /// Three bytes for each pixel.
    pub(super) fn rgb(&self) -> Vec<u8> {
        let (pixels, _) = self.0.data().as_chunks();
        Vec::from_iter(pixels.iter().map(|&[red, green, blue, _]| [red, green, blue]))
            .into_flattened()
    }
}

/// Which part of a text stands at its position.
#[derive(Clone, Copy)]
pub enum Anchor {
    Start,
    Middle,
    End,
    /// The middle of a text that reads upward.
    Upward,
}

pub struct Canvas {
    width: f64,
    height: f64,
    /// The pixels of its images in a unit.
    density: f64,
    shapes: String,
    /// These lie beneath every shape.
    images: Vec<(Rect, Bitmap)>,
}

impl Canvas {
    pub fn new(width: f64, height: f64) -> Self {
        Self::exact(width.ceil(), height.ceil(), PIXELS_PER_UNIT)
    }

    pub(super) fn exact(width: f64, height: f64, density: f64) -> Self {
        Self { width, height, density, shapes: String::new(), images: Vec::new() }
    }

    pub(super) fn density(&self) -> f64 {
        self.density
    }

    /// The columns and rows of an image that fills `area`.
    pub(super) fn pixels(&self, area: Rect) -> (usize, usize) {
        ((area.width * self.density) as usize, (area.height * self.density) as usize)
    }

    /// One line of text, centred vertically on `y`.
    pub fn text(&mut self, (x, y): (f64, f64), anchor: Anchor, size: f64, colour: Rgb, text: &str) {
        let (anchor, angle) = match anchor {
            Anchor::Start => ("start", 0),
            Anchor::Middle => ("middle", 0),
            Anchor::End => ("end", 0),
            Anchor::Upward => ("middle", -90),
        };
        self.shapes += &format!(
            r#"<text transform="translate({x:.2} {y:.2}) rotate({angle})" y="{:.2}" font-size="{size}" text-anchor="{anchor}" fill="{colour}">{}</text>"#,
            0.36 * size,
            escape(text)
        );
    }

    /// A small label with a pale edge, so that it can be read on any colour.
    pub(super) fn text_over_data(&mut self, place: (f64, f64), text: &str) {
        self.shapes += r#"<g stroke="white" stroke-width="2.5" stroke-linejoin="round">"#;
        self.text(place, Anchor::Middle, SMALL, INK, text);
        self.shapes += "</g>";
        self.text(place, Anchor::Middle, SMALL, INK, text);
    }

    /// The height that [`Canvas::heading`] takes.
    pub fn heading_height(title: &str, subtitle: &str) -> f64 {
        match (title, subtitle) {
            ("", "") => 12.0,
            (_, "") => 42.0,
            _ => 60.0,
        }
    }

    /// It starts at `left`, or before that if it would not fit.
    pub fn heading(&mut self, left: f64, title: &str, subtitle: &str) {
        let widest = text_width(title, LARGE).max(text_width(subtitle, SMALL));
        let left = left.min(self.width - 8.0 - MIN_TEXT_SCALE * widest).max(8.0);
        let room = self.width - left - 8.0;
        for (y, size, colour, text) in
            [(22.0, LARGE, INK, title), (43.0, SMALL, FAINT_INK, subtitle)]
        {
            let size = fitting_size(text, size, room);
            self.text((left, y), Anchor::Start, size, colour, &shorten(text, size, room + 1.0));
        }
    }

    pub fn line(&mut self, points: &[(f64, f64)], colour: Rgb, width: f64, dashes: &str) {
        self.shapes += &format!(
            r#"<polyline points="{}" fill="none" stroke="{colour}" stroke-width="{width}" stroke-dasharray="{dashes}" stroke-linejoin="round"/>"#,
            coordinates(points)
        );
    }

    /// Many lines with round ends, as one shape.
    pub(super) fn strokes(
        &mut self,
        lines: &[Vec<(f64, f64)>],
        colour: Rgb,
        width: f64,
        opacity: f64,
    ) {
        let path: String = lines.iter().map(|line| format!("M{}", coordinates(line))).collect();
        self.shapes += &format!(
            r#"<path d="{path}" fill="none" stroke="{colour}" stroke-width="{width}" stroke-opacity="{opacity}" stroke-linejoin="round" stroke-linecap="round"/>"#
        );
    }

    pub(super) fn polygon(&mut self, corners: &[(f64, f64)], colour: Rgb, opacity: f64) {
        self.shapes += &format!(
            r#"<polygon points="{}" fill="{colour}" fill-opacity="{opacity}"/>"#,
            coordinates(corners)
        );
    }

    pub fn rule(&mut self, from: (f64, f64), to: (f64, f64), colour: Rgb) {
        self.line(&[from, to], colour, 1.0, "none");
    }

    pub fn outline(&mut self, Rect { left, top, width, height }: Rect) {
        self.shapes += &format!(
            r#"<rect x="{left}" y="{top}" width="{width}" height="{height}" fill="none" stroke="{INK}"/>"#
        );
    }

    pub fn dot(&mut self, (x, y): (f64, f64), radius: f64, colour: Rgb) {
        self.shapes +=
            &format!(r#"<circle cx="{x:.2}" cy="{y:.2}" r="{radius}" fill="{colour}"/>"#);
    }

    pub fn ring(&mut self, (x, y): (f64, f64), radius: f64) {
        self.shapes += &format!(
            r#"<circle cx="{x:.2}" cy="{y:.2}" r="{radius}" fill="none" stroke="{INK}"/>"#
        );
    }

    /// Hides whatever `draw` puts outside a polygon.
    pub fn clipped(&mut self, corners: &[(f64, f64)], draw: impl FnOnce(&mut Self)) {
        let (id, corners) = (self.shapes.len(), coordinates(corners));
        self.shapes += &format!(
            r#"<clipPath id="c{id}"><polygon points="{corners}"/></clipPath><g clip-path="url(#c{id})">"#
        );
        draw(self);
        self.shapes += "</g>";
    }

    /// Fills `area` with the fill of each pixel, given its column and row.
    pub fn paint(&mut self, area: Rect, fill: impl Fn(usize, usize) -> CellFill) -> Result<()> {
        let (width, height) = self.pixels(area);
        // Hatching is as wide at every density.
        let zoom = (self.density / PIXELS_PER_UNIT) as usize;
        let colour = |column, row| fill(column, row).at((column + row) / zoom, 0);
        self.images.push((area, Bitmap::from_fn(width, height, colour)?));
        Ok(())
    }

    /// The bytes of the picture's file.
    pub fn encode(&self, format: ImageFormat) -> Result<Vec<u8>> {
        match format {
            ImageFormat::Png => self.png(),
            ImageFormat::Svg => self.svg(),
            ImageFormat::Pdf => pdf::encode(&self.tree("")?, &self.images),
        }
    }

    fn png(&self) -> Result<Vec<u8>> {
        let pixels = |units: f64| (units * self.density) as u32;
        let mut pixmap = Pixmap::new(pixels(self.width), pixels(self.height))
            .context("the figure has no area")?;
        pixmap.data_mut().fill(u8::MAX);
        for (area, Bitmap(image)) in &self.images {
            let (x, y) = (pixels(area.left) as i32, pixels(area.top) as i32);
            pixmap.draw_pixmap(
                x,
                y,
                image.as_ref(),
                &PixmapPaint::default(),
                Transform::identity(),
                None,
            );
        }
        let scale = self.density as f32;
        resvg::render(&self.tree("")?, Transform::from_scale(scale, scale), &mut pixmap.as_mut());
        Bitmap(pixmap).png()
    }

    fn svg(&self) -> Result<Vec<u8>> {
        let mut beneath =
            format!(r#"<rect width="{}" height="{}" fill="white"/>"#, self.width, self.height);
        for (Rect { left, top, width, height }, image) in &self.images {
            let data = base64::engine::general_purpose::STANDARD.encode(image.png()?);
            beneath += &format!(
                r#"<image x="{left}" y="{top}" width="{width}" height="{height}" image-rendering="optimizeSpeed" href="data:image/png;base64,{data}"/>"#
            );
        }
        let options = usvg::WriteOptions { coordinates_precision: 2, ..Default::default() };
        Ok(self.tree(&beneath)?.to_string(&options).into_bytes())
    }

    fn tree(&self, beneath: &str) -> Result<usvg::Tree> {
        let Self { width, height, shapes, .. } = self;
        let source = format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}">{beneath}{shapes}</svg>"#
        );
        let resolvers = usvg::Resolvers { font: &BuiltInFont, ..Default::default() };
        usvg::Tree::from_str(&source, &usvg::Options::default(), &resolvers)
            .context("cannot lay out the figure")
    }
}

struct BuiltInFont;

impl usvg::FontResolver for BuiltInFont {
    fn select_font(&self, _: &usvg::Font) -> Option<usvg::FontKey> {
        Some(usvg::FontKey(0))
    }

    fn select_fallback(
        &self,
        _: char,
        _: &usvg::Font,
        _: &[usvg::FontKey],
    ) -> Option<usvg::FontKey> {
        None
    }

    fn load(&self, _: usvg::FontKey) -> Option<usvg::FontData> {
        Some(usvg::FontData::new(dejavu::sans::regular(), 0))
    }
}

fn coordinates(points: &[(f64, f64)]) -> String {
    points.iter().map(|(x, y)| format!("{x:.2},{y:.2} ")).collect()
}

fn escape(text: &str) -> String {
    let not_xml = |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}');
    text.replace(not_xml, " ").replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

fn letter_width(letter: char) -> f64 {
    match letter {
        ' ' | '.' | ',' | ':' | ';' | 'i' | 'j' | 'l' | 'I' | '\'' => 0.32,
        'f' | 't' | 'r' | '(' | ')' | '-' | '/' => 0.4,
        'm' | 'w' | 'M' | 'W' | '%' | '…' | '−' | '+' | '=' => 0.92,
        'A'..='Z' => 0.71,
        _ => 0.63,
    }
}

/// About how wide a text is, for leaving room.
pub fn text_width(text: &str, size: f64) -> f64 {
    size * text.chars().map(letter_width).sum::<f64>()
}

/// The size, at most `size`, at which a title is no wider than `room`, or else the least.
pub fn fitting_size(text: &str, size: f64, room: f64) -> f64 {
    (size * room / text_width(text, size)).clamp(MIN_TEXT_SCALE * size, size)
}

/// The text, cut with an ellipsis if it is wider than `room`.
pub fn shorten(text: &str, size: f64, room: f64) -> String {
    if text_width(text, size) <= room {
        return text.to_owned();
    }
    let mut left = room / size - letter_width('…');
    let fits = |letter: &char| {
        left -= letter_width(*letter);
        left >= 0.0
    };
    text.chars().take_while(fits).chain(['…']).collect()
}
