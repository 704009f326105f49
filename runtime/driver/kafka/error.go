package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
)

// classify describes a failed attempt for the retry policy.
func (d *destination) classify(err error) error {
	code, coded := errors.AsType[*kerr.Error](err)
	switch {
	case err == nil:
		return nil
	case badCertificate(err):
		return driver.Refuse(err)
	case !coded && errors.Is(err, context.DeadlineExceeded):
		return driver.Fail(driver.Timeout, err)
	case !coded:
		return err
	}
	e := driver.Fail(driver.Permanent, err, "kafka:"+code.Message)
	switch code {
	case kerr.UnknownTopicOrPartition, kerr.UnknownTopicID:
		e.Refusal = d.settings.Topic.Func == nil // or else the message chose the topic
	case kerr.MessageTooLarge:
		e.Err = fmt.Errorf("the record is over the topic's max.message.bytes: %w", err)
	case kerr.UnsupportedCompressionType, kerr.UnsupportedVersion, kerr.InvalidRequiredAcks:
		e.Refusal = true
	case kerr.ThrottlingQuotaExceeded:
		e.Class, e.Tags = driver.RateLimited, append(e.Tags, "429")
	case kerr.NotLeaderForPartition:
		e.Class, e.Tags = driver.Transient, append(e.Tags, "kafka:NOT_LEADER")
	default:
		if code.Retriable || code == kerr.UnknownServerError {
			e.Class = driver.Transient
		}
		e.Refusal = refused(err)
	}
	return e
}

// blamesBatch reports whether err is one that a single record brings on all that share its batch.
func blamesBatch(err error) bool {
	if err == nil {
		return false
	}
	switch code, _ := errors.AsType[*kerr.Error](err); code {
	case kerr.MessageTooLarge, kerr.RecordListTooLarge, kerr.InvalidRecord, kerr.InvalidTimestamp, kerr.CorruptMessage:
		return true
	}
	return false
}

// refused reports whether err is about credentials, certificates or ACLs.
func refused(err error) bool {
	code, _ := errors.AsType[*kerr.Error](err)
	switch code {
	case kerr.SaslAuthenticationFailed, kerr.UnsupportedSaslMechanism, kerr.IllegalSaslState,
		kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed, kerr.ClusterAuthorizationFailed:
		return true
	}
	return badCertificate(err)
}

// badCertificate reports whether either side rejected the other's.
func badCertificate(err error) bool {
	alert, ok := errors.AsType[*net.OpError](err)
	return errors.As(err, new(*tls.CertificateVerificationError)) ||
		ok && alert.Op == "remote error" && strings.Contains(alert.Err.Error(), "certificate")
}
