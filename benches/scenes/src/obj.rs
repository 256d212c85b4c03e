//! The faces of a Wavefront OBJ file. Only `v`, `f`, `o` and `g` lines are read, so nothing else
//! in a file can keep it from loading.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use hecs_spatial::glam::Vec3;

/// A polygon, as the file has it.
#[derive(Clone, Debug, PartialEq)]
pub struct Face {
    /// Its corners, in order.
    pub corners: Vec<Vec3>,
    /// The number of its object or group, counting from 0 those that have faces.
    pub object: usize,
}

/// Reads a file. An error names the file, and the line if one is at fault.
pub fn read(path: &Path) -> Result<Vec<Face>> {
    let faces = || parse(&fs::read(path)?);
    faces().with_context(|| format!("cannot read {}", path.display()))
}

/// Reads a file, and cuts each face into a fan of triangles, which covers it if it is convex.
pub fn read_triangles(path: &Path) -> Result<Vec<Vec<Vec3>>> {
    let faces = read(path)?;
    let triangles = faces.iter().flat_map(|Face { corners, .. }| {
        let far_edges = corners.windows(2).skip(1);
        far_edges.map(|edge| vec![corners[0], edge[0], edge[1]])
    });
    Ok(triangles.collect())
}

/// Reads the contents of a file.
pub fn parse(bytes: &[u8]) -> Result<Vec<Face>> {
    let text = encoding_rs::UTF_8.decode(bytes).0;
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let statements = statements(&text);

    // All the vertices come first, since a face may name one that is further down.
    let mut vertices = Vec::new();
    for statement in statements.clone().filter(|it| it.is("v")) {
        vertices.push(statement.with_line(vertex(&statement.words[1..]))?);
    }

    let (mut faces, mut object, mut above) = (Vec::<Face>::new(), 0, 0);
    for statement in statements {
        if statement.is("v") {
            above += 1;
        } else if statement.is("f") {
            let corners = (statement.words[1..].iter()).map(|word| corner(word, &vertices, above));
            let corners = statement.with_line(corners.collect())?;
            faces.push(Face { corners, object });
        } else if statement.is("o") || statement.is("g") {
            object = faces.last().map_or(0, |face| face.object + 1);
        } else {
            statement.with_line(check_unread(statement.words[0]))?;
        }
    }
    ensure!(
        !faces.is_empty(),
        "it has no faces: an OBJ file lists them on lines that start with `f`"
    );
    Ok(faces)
}

/// A line that is not blank, with the lines that continue it.
struct Statement<'a> {
    line: usize,
    words: Vec<&'a str>,
}

impl Statement<'_> {
    fn is(&self, keyword: &str) -> bool {
        (self.words.first()).is_some_and(|word| word.eq_ignore_ascii_case(keyword))
    }

    fn with_line<T>(&self, result: Result<T>) -> Result<T> {
        result.with_context(|| format!("line {}", self.line))
    }
}

fn statements(text: &str) -> impl Iterator<Item = Statement<'_>> + Clone {
    let mut lines = text.lines().zip(1..);
    std::iter::from_fn(move || {
        let (line, words) = (0, Vec::new());
        let mut statement = Statement { line, words };
        for (text, number) in lines.by_ref() {
            if statement.words.is_empty() {
                statement.line = number;
            }
            let text = text.split_once('#').map_or(text, |(text, _comment)| text);
            let continued = text.trim_end().strip_suffix('\\');
            (statement.words).extend(continued.unwrap_or(text).split_whitespace());
            // A name may be a Windows path, whose last `\` must not swallow the next vertex.
            let continues = continued.is_some() && (statement.is("v") || statement.is("f"));
            if !statement.words.is_empty() && !continues {
                break;
            }
        }
        (!statement.words.is_empty()).then_some(statement)
    })
}

/// A weight or a colour may follow the coordinates. Neither moves a polygon's corner.
fn vertex(words: &[&str]) -> Result<Vec3> {
    let number = |word: &&str| {
        let hint = if word.contains(',') {
            ": write decimals with a point, and put only spaces between numbers"
        } else {
            ""
        };
        (word.parse().ok()).with_context(|| format!("`{word}` is not a number{hint}"))
    };
    let numbers: Vec<f32> = words.iter().take(3).map(number).collect::<Result<_>>()?;
    match numbers[..] {
        [x, y, z] => Ok(Vec3::new(x, y, z)),
        _ => bail!("a vertex needs 3 coordinates, not {}", numbers.len()),
    }
}

/// Numbers count from 1, or if negative back from the last of the vertices `above` the face.
fn corner(word: &str, vertices: &[Vec3], above: usize) -> Result<Vec3> {
    let number = word.split_once('/').map_or(word, |(number, _rest)| number);
    let number: isize =
        (number.parse().ok()).with_context(|| format!("`{word}` is not a vertex's number"))?;
    let (index, count) = match number {
        0 => bail!("there is no vertex 0: they count from 1"),
        1.. => (Some(number as usize - 1), vertices.len()),
        _ => (above.checked_add_signed(number), above),
    };
    let vertex = index.and_then(|index| vertices.get(index).copied());
    vertex.with_context(|| format!("there is no vertex {number}: there are only {count}"))
}

/// To skip a mistyped vertex, such as `v1 0 0`, would renumber all those after it.
fn check_unread(keyword: &str) -> Result<()> {
    let rest = keyword.strip_prefix(['v', 'V', 'f', 'F']);
    ensure!(
        rest.is_none_or(|rest| rest.starts_with(char::is_alphabetic)),
        "`{keyword}` needs a space after its first letter"
    );
    Ok(())
}
