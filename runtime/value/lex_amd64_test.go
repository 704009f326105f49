package value

import "testing"

// The other tests use the widest vectors that the processor has.
func TestScanTokensWithAVX2(t *testing.T) {
	if !wideVectors {
		t.Skip("the other tests have used AVX2")
	}
	wideVectors = false
	defer func() { wideVectors = true }()
	t.Run("grammar", TestScanTokensKnowsTheGrammar)
	t.Run("damaged", TestScanTokensOnDamagedBodies)
	t.Run("dense", TestScanTokensOnDenseBodies)
	t.Run("long", TestLongViewsAgreeWithEncodingJSON)
}
