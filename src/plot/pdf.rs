//! A figure as a PDF of one page. It handles what a [`Canvas`](super::Canvas) draws, not all of SVG.

use anyhow::Result;
use libdeflater::{CompressionLvl, Compressor};
use pdf_writer::types::{LineCapStyle, LineJoinStyle};
use pdf_writer::{Content, Filter, Finish, Name, Pdf, Ref};
use resvg::tiny_skia::{PathSegment, Point};
use resvg::usvg::{self, Node};

use super::canvas::{Bitmap, Rect, UNITS_PER_INCH};

const POINTS_PER_UNIT: f32 = 72.0 / UNITS_PER_INCH as f32;

/// The images lie beneath the tree's shapes.
pub fn encode(tree: &usvg::Tree, images: &[(Rect, Bitmap)]) -> Result<Vec<u8>> {
    let [width, height] =
        [tree.size().width(), tree.size().height()].map(|it| it * POINTS_PER_UNIT);
    let (mut pdf, mut next) = (Pdf::new(), Ref::new(1));
    let [catalog, pages, page, contents] = [(); 4].map(|()| next.bump());
    let mut painter = PdfPainter { content: Content::new(), opacities: Vec::new() };
    // The layout's y runs downward, and a page's upward.
    painter.content.transform([POINTS_PER_UNIT, 0.0, 0.0, -POINTS_PER_UNIT, 0.0, height]);

    let mut named_images = Vec::new();
    for (area, bitmap) in images {
        let (name, id) = (format!("image{}", named_images.len()), next.bump());
        let (samples, (columns, rows)) = (deflated(&bitmap.rgb())?, bitmap.size());
        let mut image = pdf.image_xobject(id, &samples);
        image.filter(Filter::FlateDecode);
        image.width(columns as i32).height(rows as i32).bits_per_component(8);
        image.color_space().device_rgb();
        let placing = [area.width, 0.0, 0.0, -area.height, area.left, area.bottom()];
        painter.content.save_state().transform(placing.map(|it| it as f32));
        painter.content.x_object(Name(name.as_bytes())).restore_state();
        named_images.push((name, id));
    }
    painter.group(tree.root());

    pdf.catalog(catalog).pages(pages);
    pdf.pages(pages).kids([page]).count(1);
    let mut page = pdf.page(page);
    page.media_box(pdf_writer::Rect::new(0.0, 0.0, width, height)).parent(pages).contents(contents);
    let mut resources = page.resources();
    resources.x_objects().pairs(named_images.iter().map(|(name, id)| (Name(name.as_bytes()), *id)));
    let mut states = resources.ext_g_states();
    for (number, &opacity) in painter.opacities.iter().enumerate() {
        let name = opacity_name(number);
        let mut state: pdf_writer::writers::ExtGraphicsState =
            states.insert(Name(name.as_bytes())).start();
        state.stroking_alpha(opacity).non_stroking_alpha(opacity);
    }
    states.finish();
    resources.finish();
    page.finish();
    pdf.stream(contents, &deflated(&painter.content.finish())?).filter(Filter::FlateDecode);
    Ok(pdf.finish())
}

struct PdfPainter {
    content: Content,
    /// Each needs an entry in the page's resources.
    opacities: Vec<f32>,
}

impl PdfPainter {
    fn group(&mut self, group: &usvg::Group) {
        let usvg::Transform { sx, ky, kx, sy, tx, ty } = group.transform();
        self.content.save_state().transform([sx, ky, kx, sy, tx, ty]);
        for node in group.clip_path().map_or(&[][..], |clip| clip.root().children()) {
            if let Node::Path(path) = node {
                self.outline(path).clip_nonzero().end_path();
            }
        }
        for node in group.children() {
            match node {
                Node::Group(group) => self.group(group),
                Node::Text(text) => self.group(text.flattened()),
                Node::Path(path) => self.path(path),
                Node::Image(_) => {}
            }
        }
        self.content.restore_state();
    }

    fn path(&mut self, path: &usvg::Path) {
        if let Some(fill) = path.fill() {
            self.begin(fill.paint(), fill.opacity().get());
            self.outline(path).fill_nonzero().restore_state();
        }
        if let Some(stroke) = path.stroke() {
            self.begin(stroke.paint(), stroke.opacity().get());
            self.content.set_line_width(stroke.width().get());
            if stroke.linejoin() == usvg::LineJoin::Round {
                self.content.set_line_join(LineJoinStyle::RoundJoin);
            }
            if stroke.linecap() == usvg::LineCap::Round {
                self.content.set_line_cap(LineCapStyle::RoundCap);
            }
            if let Some(dashes) = stroke.dasharray() {
                self.content.set_dash_pattern(dashes.iter().copied(), 0.0);
            }
            self.outline(path).stroke().restore_state();
        }
    }

    /// Saves the state, and sets the paint for both filling and stroking.
    fn begin(&mut self, paint: &usvg::Paint, opacity: f32) {
        self.content.save_state();
        if let usvg::Paint::Color(colour) = paint {
            let [red, green, blue] =
                [colour.red, colour.green, colour.blue].map(|it| f32::from(it) / 255.0);
            self.content.set_fill_rgb(red, green, blue).set_stroke_rgb(red, green, blue);
        }
        if opacity < 1.0 {
            let number = self.opacities.iter().position(|&it| it == opacity).unwrap_or_else(|| {
                self.opacities.push(opacity);
                self.opacities.len() - 1
            });
            self.content.set_parameters(Name(opacity_name(number).as_bytes()));
        }
    }

    fn outline(&mut self, path: &usvg::Path) -> &mut Content {
        let rounded = |point: Point| [point.x, point.y].map(|it| (it * 100.0).round() / 100.0);
        let mut pen = Point::zero();
        for segment in path.data().segments() {
            let (operator, points) = match segment {
                PathSegment::MoveTo(to) => ("m", vec![to]),
                PathSegment::LineTo(to) => ("l", vec![to]),
                PathSegment::CubicTo(first, second, to) => ("c", vec![first, second, to]),
                // PDF has only cubic curves.
                PathSegment::QuadTo(control, to) => {
                    let toward = |end: Point| {
                        let [x, y] = [end.x + 2.0 * control.x, end.y + 2.0 * control.y];
                        Point::from_xy(x / 3.0, y / 3.0)
                    };
                    ("c", vec![toward(pen), toward(to), to])
                }
                PathSegment::Close => ("h", Vec::new()),
            };
            pen = points.last().copied().unwrap_or(pen);
            self.content.op(operator).operands(points.into_iter().flat_map(rounded));
        }
        &mut self.content
    }
}

fn opacity_name(number: usize) -> String {
    format!("opacity{number}")
}

fn deflated(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut compressor = Compressor::new(CompressionLvl::default());
    let mut stream = vec![0; compressor.zlib_compress_bound(bytes.len())];
    let length = compressor.zlib_compress(bytes, &mut stream)?;
    stream.truncate(length);
    Ok(stream)
}
