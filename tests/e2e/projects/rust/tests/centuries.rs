#[test]
fn centuries() {
    assert_eq!([2000, 1900].map(leap::is_leap), [true, false]);
}
