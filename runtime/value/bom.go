package value

// BOM is the byte-order mark with which some editors start a UTF-8 file.
const BOM = "\ufeff"

// TrimBOM returns text without a leading [BOM]. Unlike the decoder of x/text,
// it copies nothing and leaves bytes that are not UTF-8 as they are.
func TrimBOM[T string | []byte](text T) T {
	if len(text) >= len(BOM) && string(text[:len(BOM)]) == BOM {
		return text[len(BOM):]
	}
	return text
}
