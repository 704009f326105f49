package aws

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/hikyakuc/hikyakuc/e2e/internal/brokertest"
	"github.com/hikyakuc/hikyakuc/internal/testkit"
	"github.com/hikyakuc/hikyakuc/internal/testkit/awstest"
	"github.com/hikyakuc/hikyakuc/internal/testkit/rig"
)

func describe(body, group string, attributes map[string]types.MessageAttributeValue) string {
	delete(attributes, "Idempotency-Key")
	text, _ := json.Marshal(attributes)
	return fmt.Sprintf("%q %s %s", body, group, text)
}

func copies(t *testing.T, endpoint string) {
	client := sqs.NewFromConfig(awstest.Config(endpoint))
	attribute := func(dataType, text string) types.MessageAttributeValue {
		return types.MessageAttributeValue{DataType: &dataType, StringValue: &text}
	}
	brokertest.RunCopy(t, brokertest.Copy{
		Source:      `type: sqs, queue_url: "{{env.QUEUE}}", wait_time: 1s, ` + account,
		Destination: `type: sqs, queue_url: "{{env.COPIES}}", ` + strings.Replace(account, "ENDPOINT", "OUT", 1),
		Start: func(t *testing.T) brokertest.Ends {
			from, _ := awstest.Queue(t, endpoint, awstest.Name()+".fifo")
			to, _ := awstest.Queue(t, endpoint, awstest.Name()+".fifo")
			full := map[string]types.MessageAttributeValue{}
			for n := range 10 {
				full[fmt.Sprint("z", n)] = attribute("String", "a")
			}
			write := func() (want []string) {
				for body, attributes := range map[string]map[string]types.MessageAttributeValue{
					"typed": {
						"eventType": attribute("String", "a"), "size": attribute("Number.int", "3"), "Content-Type": attribute("String", "text/csv"),
						"raw": {DataType: new("Binary"), BinaryValue: []byte{0xff, 0}},
					},
					"dGV4dA==": {"Content-Transfer-Encoding": attribute("String", "base64")},
					"full":     full,
				} {
					_, err := client.SendMessage(t.Context(), &sqs.SendMessageInput{
						QueueUrl: &from, MessageBody: &body, MessageAttributes: attributes, MessageGroupId: &body, MessageDeduplicationId: &body,
					})
					testkit.Must(t, err)
					want = append(want, describe(body, body, attributes))
				}
				return want
			}
			read := func(n int) (got []string) {
				testkit.Eventually(t, "the copies", func() bool {
					out, err := client.ReceiveMessage(t.Context(), &sqs.ReceiveMessageInput{
						QueueUrl: &to, MessageAttributeNames: []string{"All"}, MessageSystemAttributeNames: []types.MessageSystemAttributeName{"All"},
					})
					testkit.Must(t, err)
					for _, m := range out.Messages {
						got = append(got, describe(*m.Body, m.Attributes["MessageGroupId"], m.MessageAttributes))
					}
					return len(got) == n
				})
				return got
			}
			env := env(endpoint)
			env["QUEUE"], env["COPIES"], env["OUT"] = from, to, endpoint
			return brokertest.Ends{Env: env, Down: "http://" + rig.FreeAddress(t), Write: write, Read: read}
		},
	})
}
