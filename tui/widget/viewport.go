package widget

// Viewport is a cursor and a window over a list of any length. Only the rows
// in the window are ever drawn.
type Viewport struct{ Cursor, Top int }

// Move shifts the cursor, and keeps it inside a list of the given length.
func (v *Viewport) Move(by, length int) { v.Cursor = max(0, min(v.Cursor+by, length-1)) }

// Follow scrolls as little as it can to show the cursor in height rows.
func (v *Viewport) Follow(length, height int) {
	v.Top = max(0, min(max(v.Top, v.Cursor-height+1), v.Cursor, length-height))
}
