//! Sizes, labels and PDF.

use crate::support::Dir;
use crate::{Picture, grid, series};

#[test]
fn a_figure_has_the_size_that_is_asked_for() {
    let dir = Dir::new();
    series(&dir, "a.nc", "noleap", "K", "1, 2, 3");
    grid(&dir, "lat, lon", "lat = 10, 30; lon = 0, 20; t = 1, 2, _, 4;");
    for arguments in ["a.nc", "in.nc", "--projection north-polar in.nc"] {
        for (size, want) in [("1001x701", (1001, 701)), ("4x3in", (768, 576))] {
            let picture = Picture::of(&dir, &format!("--size {size} {arguments}"));
            assert_eq!((picture.width, picture.height()), want, "{arguments}");
        }
        assert_eq!(Picture::of(&dir, &format!("--size 127mm {arguments}")).width, 960);
    }
}

#[test]
fn labels_replace_those_from_the_metadata() {
    let dir = Dir::new();
    for (name, words) in [("a.nc", ["Distance", "t"]), ("b.nc", ["Other", "u"])] {
        let [across, up] = words;
        let cdl = format!(
            r#"dimensions: x = 2; variables: float x(x), {up}(x); x:long_name = "{across}"; data: x = 1, 2; {up} = 3, 4;"#
        );
        dir.ncgen(name, "nc3", &cdl);
    }
    let own = Picture::of(&dir, "--title T a.nc");
    assert!(Picture::of(&dir, "--title T --xlabel Distance --ylabel t b.nc") == own);
    assert!(Picture::of(&dir, "--title T --xlabel Distance b.nc") != own);
}

/// Reads a PDF through its table of offsets, as a viewer does.
const READER: &str = r"
import re, zlib
def read(name):
    pdf = open(name, 'rb').read()
    assert pdf.startswith(b'%PDF-1.') and pdf.endswith(b'%%EOF')
    table = pdf[int(pdf.split()[-2]):]
    images, operators = [], None
    for number, offset in enumerate(re.findall(rb'(\d{10}) 00000 n', table), 1):
        head, stream, rest = re.split(rb'(stream\n|endobj)', pdf[int(offset):], maxsplit=1)
        assert head.startswith(b'%d 0 obj' % number)
        if stream != b'endobj':
            data = zlib.decompress(rest[:int(re.search(rb'/Length (\d+)', head)[1])])
            if b'/Image' in head:
                width, height = (int(re.search(key + rb' (\d+)', head)[1]) for key in (b'/Width', b'/Height'))
                assert len(data) == 3 * width * height
                images.append((width, data))
            else:
                operators = [word for word in data.decode().split() if word[0] not in '/[]-.0123456789']
    assert operators.count('q') == operators.count('Q')
    return re.search(rb'/MediaBox \[(.*?)\]', pdf)[1], images, operators
";

#[test]
fn a_pdf_holds_shapes_and_an_image_of_the_cells_and_no_text_of_the_user_s() {
    let dir = Dir::new();
    series(&dir, "a.nc", "noleap", "K", "1, 2, 3");
    grid(&dir, "lat, lon", "lat = 10, 30; lon = 0, 20; t = 1, 2, 2, 3;");
    let flags = r"--size 5x4in --title ') Tj endstream' --xlabel '</text>\' --ylabel '&x;'";
    dir.ok(&format!("ncplot {flags} a.nc line.pdf; ncplot {flags} in.nc map.PDF"));
    dir.python(&format!(
        "{READER}\n\
         box, images, operators = read('line.pdf')\n\
         assert (box, images) == (b'0 0 360 288', []) and operators.count('c') > 100\n\
         assert set(operators) <= set('q Q cm m l c h f S W n rg RG w j J d gs'.split()), set(operators)\n\
         box, ((width, cells), bar), operators = read('map.PDF')\n\
         assert box == b'0 0 360 288' and operators.count('Do') == 2 and operators.count('l') > 300\n\
         assert cells[3 * width - 3:3 * width].hex() == 'fde725' and cells[-3 * width:][:3].hex() == '440154'"
    ));
}
