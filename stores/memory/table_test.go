package memory

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"
)

// collidingKeys returns pairs of keys whose hashes in a table are the same.
func collidingKeys(t *table, pairs int) (keys []string) {
	seen := map[uint32]int{}
	for i := 1; len(keys) < 2*pairs; i++ {
		hash := t.hash(strconv.Itoa(i))
		if earlier := seen[hash]; earlier != 0 {
			keys = append(keys, strconv.Itoa(earlier), strconv.Itoa(i))
		}
		seen[hash] = i
	}
	return keys
}

func TestTableAgreesWithAList(t *testing.T) {
	const limit = 5
	table, random := newTable(limit, math.MaxInt), rand.New(rand.NewPCG(1, 2))
	keys := append(collidingKeys(table, 4), "")
	values := map[string]string{}
	var order []string // the most recently used is last
	for step := range 20_000 {
		key := keys[random.IntN(len(keys))]
		held := slices.Contains(order, key)
		order = slices.DeleteFunc(order, func(k string) bool { return k == key })
		switch random.IntN(4) {
		case 0:
			table.remove(key)
		case 1:
			got, _, ok := table.get(key)
			if ok != held || ok && got != values[key] {
				t.Fatalf("step %d: got %q, %t; want %q, %t", step, got, ok, values[key], held)
			}
			if held {
				order = append(order, key)
			}
		default:
			values[key] = strconv.Itoa(step)
			table.put(key, []byte(values[key]), math.MaxInt64)
			order = append(order, key)
			order = order[max(len(order)-limit, 0):]
		}
		size := 0
		for _, key := range order {
			size += len(key) + len(values[key]) + valueOverhead
		}
		if table.count != len(order) || table.bytes != size || table.used > limit+1 {
			t.Fatalf("step %d: %d values of %d bytes in %d slots; want %d of %d", step, table.count, table.bytes, table.used, len(order), size)
		}
	}
}

func TestTableGrowsByPages(t *testing.T) {
	table := newTable(math.MaxInt, math.MaxInt)
	for i := range 3 * slotsPerPage {
		table.put(strconv.Itoa(i), []byte(strconv.Itoa(-i)), time.Hour)
	}
	for i := range 3 * slotsPerPage {
		if got, _, _ := table.get(strconv.Itoa(i)); got != strconv.Itoa(-i) {
			t.Fatalf("%d is %q", i, got)
		}
	}
}
