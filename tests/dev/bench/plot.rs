//! Cost against the number of watches, as an SVG picture.

pub struct Point {
    pub watches: usize,
    pub mebibytes: f64,
    pub microseconds_per_event: f64,
    /// For the same events, which shows how fast the machine was just then.
    pub apiserver_microseconds: f64,
    pub streams: f64,
    pub writes_to_arm: f64,
}

const PANEL: (f64, f64) = (250., 170.);
const MARGIN: f64 = 40.;

pub fn draw(points: &[Point]) -> String {
    type Series = (&'static str, fn(&Point) -> f64);
    let series: [Series; 3] = [
        ("Peak resident memory, MiB", |point| point.mebibytes),
        ("CPU per event, µs", |point| point.microseconds_per_event),
        ("Watch streams", |point| point.streams),
    ];
    let (width, height) = (3. * (PANEL.0 + MARGIN) + MARGIN, PANEL.1 + 2.5 * MARGIN);
    let mut svg = vec![format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12" text-anchor="middle">
<rect width="100%" height="100%" fill="white"/>"#
    )];
    let text = |x: f64, y: f64, words: &str| format!(r#"<text x="{x:.0}" y="{y:.0}">{words}</text>"#);
    let most = points.iter().map(|point| point.watches).max().unwrap_or(1) as f64;
    for (index, (title, value)) in (0..).zip(series) {
        let (left, bottom) = (MARGIN + f64::from(index) * (PANEL.0 + MARGIN), MARGIN + PANEL.1);
        let top = 1.2 * points.iter().map(value).fold(1., f64::max);
        let place = |point: &Point| {
            (
                left + PANEL.0 * point.watches as f64 / most,
                bottom - PANEL.1 * value(point) / top,
            )
        };
        let line: Vec<_> = points
            .iter()
            .map(place)
            .map(|(x, y)| format!("{x:.0},{y:.0}"))
            .collect();
        svg.push(format!(
            r#"<path d="M{left} {MARGIN}V{bottom}h{}" fill="none" stroke="gray"/>"#,
            PANEL.0
        ));
        svg.push(format!(
            r#"<polyline points="{}" fill="none" stroke="steelblue" stroke-width="2"/>"#,
            line.join(" ")
        ));
        svg.push(text(left + PANEL.0 / 2., MARGIN - 14., title));
        svg.push(text(left + PANEL.0 / 2., bottom + 38., "armed watches"));
        svg.push(text(left - 8., bottom + 4., "0"));
        for (point, (x, y)) in points.iter().zip(points.iter().map(place)) {
            svg.push(format!(r#"<circle cx="{x:.0}" cy="{y:.0}" r="3" fill="steelblue"/>"#));
            svg.push(text(x, y - 9., &format!("{:.0}", value(point))));
            svg.push(text(x, bottom + 18., &point.watches.to_string()));
        }
    }
    svg.join("\n") + "\n</svg>\n"
}
