//! OBJ files as exporters write them.

use hecs_spatial::glam::Vec3;
use scenes::obj::{Face, parse};

const VERTICES: &str = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\n";

fn fault(text: &str) -> String {
    format!("{:#}", parse(text.as_bytes()).unwrap_err())
}

#[test]
fn every_form_of_one_triangle_reads_the_same() {
    let plain = format!("{VERTICES}f 1 2 3\n");
    let mut files = [
        "f 1 2 3",
        "l 1 2 3 4\np 1 2 3\nf 1 2 3",
        "l 1 2 \\\n3 4\nf 1 2 3",
        "usemtl\nmtllib\ng\no\ns off\nf 1 2 3",
        "f 1 \\\n 2\\  \n3",
        "f 1 2 3 # note",
        "f 1 2 3#4",
        "# from C:\\models\\\nf 1 2 3",
        "mtllib C:\\models\\\nf 1 2 3",
        "vt 0.5\nvn\nvp 1\nf 1/1 2//1 3/9/9",
        "f -4 -3 -2\nv 5 5 5",
        "\n \t\n\tF  +1\t2 3 \n\n",
    ]
    .map(|faces| format!("{VERTICES}{faces}").into_bytes())
    .to_vec();
    files.extend(
        [
            "v 0 0 0 0\nv 1 0 0 0.5\nv 0 1 0 2\nf 1 2 3",
            "v 0 0 0 1 0 0\nv 1 0 0\nv 0 1 0 1 0 0 0.5\nf 1 2 3",
            "f 1 2 3\nv 0. -0 .0\nv 1e0 \\\n0 0\nV 0 +1.0E+00 0",
            &plain.replace('\n', "\r\n"),
            &plain.replace('\n', "\r"),
            &format!("\u{feff}{plain}"),
        ]
        .map(Vec::from),
    );
    files.push([b"o caf\xe9\n", plain.as_bytes()].concat());
    let utf16 = [0xfeff].into_iter().chain(plain.encode_utf16());
    files.push(utf16.flat_map(u16::to_le_bytes).collect());

    let (corners, object) = (vec![Vec3::ZERO, Vec3::X, Vec3::Y], 0);
    let expected = [Face { corners, object }];
    for file in files {
        let text = String::from_utf8_lossy(&file);
        assert_eq!(parse(&file).expect(&text), expected, "{text}");
    }
}

#[test]
fn objects_are_counted_and_polygons_stay_whole() {
    let text = format!("o a\n{VERTICES}v 1 1 0\nf 1 2 5 3\nf 1 2 4\no b\ng c\nf 1 3 4");
    let faces = parse(text.as_bytes()).unwrap();
    let shapes = faces.iter().map(|face| (face.corners.len(), face.object));
    assert_eq!(shapes.collect::<Vec<_>>(), [(4, 0), (3, 0), (3, 1)]);
}

#[test]
fn a_fault_names_its_line_and_its_cause() {
    for (lines, message) in [
        ("v 1 2", "line 5: a vertex needs 3 coordinates, not 2"),
        ("v 1 2 z", "line 5: `z` is not a number"),
        ("v 1,5 2 3", "line 5: `1,5` is not a number: write decimals"),
        ("v1 2 3", "line 5: `v1` needs a space"),
        ("\r\n\r\nf 0 1 2", "line 7: there is no vertex 0"),
        ("f 1 \\\n2 3\nf 1 2 5", "line 7: there is no vertex 5"),
        ("f 1 2 -5\nv 1 1 1", "line 5: there is no vertex -5"),
        ("f 1 2 3.0", "line 5: `3.0` is not a vertex's number"),
        ("l 1 2 3", "it has no faces"),
    ] {
        let fault = fault(&format!("{VERTICES}{lines}"));
        assert!(fault.starts_with(message), "{fault}");
    }
}
