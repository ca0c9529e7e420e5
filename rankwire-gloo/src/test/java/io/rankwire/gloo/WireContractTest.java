package io.rankwire.gloo;

import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;

/** The clauses that hold on Gloo's frames, between Java ranks that take each other for PyTorch's. */
class WireContractTest {
    @TestFactory
    Stream<DynamicTest> contract() {
        PosingBackend.enable();
        return Contract.tests("""
                BudgetTest aTensorMayBeReusedOnceItsSendIsComplete
                StridedTest twoColumnsOfOneGridAreReceivedAtOnce
                BudgetTest ranksThatAllSendFirstSucceedWithinTheDefaultBudget
                BudgetTest anyOneSenderMayUseTheWholeBudgetAgainAndAgain
                BudgetTest aTinyMessageCountsAs256Bytes
                ClosingTest closingWakesAThreadThatWaits
                ClosingTest aTidyProgramGetsNoWarning
                CollectiveResultTest aReceiveIntoAPendingInputLeavesThePeersTheOldValues
                CollectiveResultTest anInputMayBeReadButNotWrittenWhileItsCollectiveIsPending
                CollectiveResultTest blockingCallsTakeConfinedMemory
                CollectiveTest overlappingCollectivesMatchByCallOrder
                CollectiveTest aCollectiveAdvancesWhileARankIsAway
                CollectiveTest anExpiredAwaitLeavesACollectiveAlone
                CollectiveTest aRankThatLeavesRightAfterACollectiveFailsItForNobody
                GuardTest everyReadWaitsForAPendingReceive
                GuardTest everyWriteWaitsForAPendingReceive
                GuardTest disjointSlicesAreIndependent
                GuardTest aReadWaitsForACollective
                LifetimeTest aReceiveIntoAClosedTensorLandsInNoOther
                LifetimeTest aFinishedOperationKeepsNoHoldOnItsTensor
                LifetimeTest closingTheArenaOfAPendingReceiveFailsItAndNothingElse
                MappedFileTest aReceiveIntoItFailsAndNothingElse
                MatchingTest aReceiveTakesOnlyItsOwnSourceAndTag
                MatchingTest anUnmatchedMessageNeverHoldsUpAMatchedOne
                MatchingTest aReceiveMayFollowOneThatIsStillFindingMemory
                MatchingTest aBatchPostsItsOperationsInOrderAndMayBeUsedAgain
                OverlapTest receivingIntoATensorThatIsBeingSentRotatesTheValues
                OverlapTest theValuesRotateWithNoBudgetToo
                OverlapTest blockingCallsWaitForAPendingReceiveInstead
                PeerLossTest aCleanCloseFailsAnySourceOnlyWhenNoOtherMemberRemains
                ProgressTest droppedRequestsRunWhileNobodyCallsTheLibrary
                ProgressTest isDoneTurnsTrueWithoutAWait
                ProgressTest anExchangeWorksInAnyOrderOfPostingAndWaiting
                ScaleTest pendingReceivesIntoOneTensorMatchedLastFirst
                ScaleTest unmatchedMessagesHalfOverTheBudgetReceivedLastFirst
                ThreadingTest manyPlatformThreadsShareAGroup
                ThreadingTest aLongWaitSleeps
                TransferTest everySizeBetweenEveryTwoKindsOfMemory
                TransferTest everySizeWithAllReceivesPostedFirst
                TransferTest everySizeWithAllSendsFinishedFirst
                TransferTest everySizeWithNoBudget
                TransferTest anUnalignedSliceTouchesNoNeighbour
                TransferTest aTensorOverTwoGibibytes
                WaitingTest anInterruptedReceiveThatHasMatchedFinishes
                WaitingTest aCancelThatRacesWithTheMessageLosesNothing
                """);
    }
}
